#include "store.h"

#include <inttypes.h>

#include "../messages.h"
#include "base/quote.h"
#include "convert/stored_input.h"
#include "store/replay.h"
#include "store/tree.h"
#include "stored_build.h"

/* Without the binaries, only the paths tell which builds are of one program. */
struct shown_build {
    const struct pg_build_sum *sum;
    size_t program; /* the index of the program's first build */
    uint64_t program_samples;
};

typedef PG_VEC(struct shown_build) shown_builds;

static bool share_a_path(const struct pg_build_sum *a, const struct pg_build_sum *b)
{
    PG_EACH (path, &a->paths)
        if (pg_sorted_strings_have(&b->paths, *path))
            return true;
    return false;
}

static bool comes_first(const struct shown_build *a, const struct shown_build *b)
{
    if (a->program == b->program)
        return a->sum->last > b->sum->last;
    return a->program_samples != b->program_samples ? a->program_samples > b->program_samples : a->program < b->program;
}

PG_DEFINE_SORT_BY(sort_shown, struct shown_build, comes_first(a, b))

/* The most sampled program comes first, and of its builds the newest. */
static void group_builds(const pg_build_sums *sums, shown_builds *ret)
{
    PG_EACH (sum, sums) {
        size_t own = ret->count;
        pg_vec_push(ret, (struct shown_build){sum, own, 0});
        for (size_t i = 0; i < own; i++) {
            size_t kept = ret->items[i].program, joined = ret->items[own].program;
            if (kept == joined || !share_a_path(sum, ret->items[i].sum))
                continue;
            PG_EACH (build, ret)
                if (build->program == PG_MAX(kept, joined))
                    build->program = PG_MIN(kept, joined);
        }
    }
    PG_EACH (build, ret)
        pg_count_add(&ret->items[build->program].program_samples, build->sum->samples);
    PG_EACH (build, ret)
        build->program_samples = ret->items[build->program].program_samples;
    sort_shown(ret->items, ret->count);
}

static bool starts_program(const shown_builds *builds, const struct shown_build *build)
{
    return build == builds->items || build[-1].program != build->program;
}

static double stability_of(const struct pg_build_sum *sum)
{
    return pg_stability_share(pg_build_sum_stability(sum));
}

static void print_table(const shown_builds *builds, pg_buffer *out)
{
    pg_buffer_printf(out, "  %-40s  %-20s  %-20s  %5s  %9s  %12s  %9s\n", "Build id", "First", "Last", "Hosts",
                     "Intervals", "Samples", "Stability");
    PG_EACH (build, builds) {
        const struct pg_build_sum *sum = build->sum;
        if (starts_program(builds, build)) {
            pg_buffer_printable(out, pg_str_of(sum->paths.items[0]));
            pg_vec_push(out, '\n');
        }
        pg_buffer_printf(out, "  %-40s  %-20s  %-20s  %5zu  %9" PRIu64 "  %12" PRIu64 "  %8.1f%%\n",
                         pg_build_name_id(sum->name) ?: sum->name, time_text(sum->first).text,
                         time_text(sum->last).text, sum->hosts.count, sum->intervals + sum->recordings, sum->samples,
                         100 * stability_of(sum));
    }
}

static void print_programs(const shown_builds *builds, pg_buffer *out)
{
    struct pg_json json = {.out = out};
    pg_json_begin_object(&json, NULL);
    pg_json_begin_array(&json, "programs");
    PG_EACH (build, builds) {
        if (starts_program(builds, build)) {
            pg_json_new_line(&json, 2);
            pg_json_begin_object(&json, NULL);
            pg_json_text(&json, "path", build->sum->paths.items[0]);
            pg_json_begin_array(&json, "builds");
        }
        pg_json_new_line(&json, 4);
        pg_json_begin_object(&json, NULL);
        put_stored_build(build->sum, &json);
        pg_json_fixed(&json, "stability", stability_of(build->sum), 4);
        pg_json_end_object(&json);
        if (build == &pg_vec_last(builds) || starts_program(builds, build + 1)) {
            pg_json_end_array(&json);
            pg_json_end_object(&json);
        }
    }
    pg_json_new_line(&json, 0);
    pg_json_end_array(&json);
    pg_json_end_object(&json);
}

struct pg_error *show_store(const char *path, bool as_json, pg_buffer *out)
{
    struct pg_request request = pg_request_defaults();
    request.stores = (struct pg_paths){&path, 1};
    request.query.half_life = 0;
    PG_CLEANUP(pg_stored_input_deinit) struct pg_stored_input input = {0};
    PG_CLEANUP(pg_warnings_deinit) pg_warnings warnings = {0};
    struct pg_error *error = pg_stored_input_read(&input, &request, &warnings);
    say_warnings(&warnings);
    PG_TRY(error);
    PG_AUTO_FREE shown_builds builds = {0};
    group_builds(&input.sums, &builds);
    (as_json ? print_programs : print_table)(&builds, out);
    return NULL;
}
