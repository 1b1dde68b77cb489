/* profgen overlap: how alike two profiles are. */
#include "profile/overlap.h"

#include <inttypes.h>
#include <math.h>

#include "base/quote.h"
#include "base/short_name.h"
#include "base/threads.h"
#include "messages.h"
#include "options.h"
#include "os/output.h"
#include "profile/changes.h"
#include "profile/merge.h"
#include "reader/reader.h"
#include "show/label.h"

static const char help[] =
    "Usage: profgen overlap [OPTION...] BASE TEST\n"
    "\n"
    "Prints how alike two profiles are, and the functions that moved most.\n"
    "\n"
    "  --min=FRACTION     exit with status 2 if the similarity is below this\n"
    "  --topn=N           list N functions (default: 20, or 10 in a summary)\n"
    "  --summary          print a few lines for a code review: which functions gained or lost samples\n"
    "  --demangle=0       leave C++ and Rust names mangled\n"
    "  --json             print JSON\n"
    "  -o, --output=FILE  where to write (default: standard output)\n"
    "\n"
    "Example:\n"
    "  profgen overlap --min=0.9 last-release.prof today.prof\n";

enum { STATUS_TOO_UNLIKE = 2, SHARE_DECIMALS = 9, SUMMARY_ROWS = 10 };

/* Far above the rounding of the sums, so that equal profiles pass --min=1. */
static const double tolerance = 1e-9;

static int side_of(const struct pg_overlap_function *function)
{
    return function->nodes[PG_BASE] ? PG_BASE : PG_TEST;
}

static void print_text(const struct pg_overlap *overlap, struct pg_profile *const profiles[2], unsigned flags,
                       pg_buffer *out)
{
    pg_buffer_printf(out,
                     "Similarity:     %.3f%%\n"
                     "Sample overlap: %.3f%%\n"
                     "Samples:        %" PRIu64 " in base, %" PRIu64 " in test\n"
                     "%-15s %" PRIu64 " in both, %" PRIu64 " only in base, %" PRIu64 " only in test\n",
                     100 * overlap->similarity, 100 * overlap->sample_overlap, overlap->samples[PG_BASE],
                     overlap->samples[PG_TEST],
                     profiles[PG_BASE]->kind.contexts ? "Contexts:" : "Functions:", overlap->common_functions,
                     overlap->unique_functions[PG_BASE], overlap->unique_functions[PG_TEST]);
    if (overlap->functions.count)
        pg_buffer_printf(out, "\nMoved most\n  %8s %8s %8s %8s  %s\n", "Loss", "Base", "Test", "Alike", "Function");
    PG_EACH (function, &overlap->functions) {
        pg_buffer_printf(out, "  %7.3f%% %7.2f%% %7.2f%% %7.2f%%  ", 100 * function->loss,
                         100 * function->shares[PG_BASE], 100 * function->shares[PG_TEST], 100 * function->similarity);
        put_label(out, profiles[side_of(function)], function->nodes[side_of(function)], flags | PG_LABEL_CONTEXT);
    }
}

static void put_share(pg_buffer *out, double share)
{
    if (share > 0)
        pg_buffer_printf(out, "  %5.1f%%", 100 * share);
    else
        pg_buffer_printf(out, "  %6s", "-");
}

static void print_summary(const struct pg_overlap *overlap, struct pg_profile *const profiles[2], uint64_t rows,
                          pg_buffer *out)
{
    const double least_change = 0.005;
    PG_CLEANUP(pg_profile_changes_deinit) struct pg_profile_changes changes = {0};
    pg_profile_changes_init(&changes, profiles[PG_BASE], profiles[PG_TEST]);
    size_t added = 0, removed = 0, changed = 0;
    PG_EACH (function, &changes.functions) {
        added += function->shares[PG_BASE] <= 0;
        removed += function->shares[PG_TEST] <= 0;
        changed += fabs(function->shares[PG_TEST] - function->shares[PG_BASE]) >= least_change;
    }
    pg_buffer_printf(out, "Samples: %" PRIu64 " before, %" PRIu64 " after; %.1f%% have moved to other functions\n",
                     overlap->samples[PG_BASE], overlap->samples[PG_TEST], 100 * changes.moved);
    pg_buffer_printf(out, "Functions with samples: %zu (%zu new, %zu gone)\n", changes.functions.count - removed, added,
                     removed);
    if (changed && rows)
        pg_buffer_printf(out, "  %6s  %6s  %s\n", "Before", "After", "Function");
    PG_AUTO_SHORT_NAME struct pg_short_name short_name = {0};
    for (size_t i = 0; i < PG_MIN(changed, rows); i++) {
        const struct pg_function_change *function = &changes.functions.items[i];
        put_share(out, function->shares[PG_BASE]);
        put_share(out, function->shares[PG_TEST]);
        pg_buffer_spaces(out, 2);
        pg_short_name_make(&short_name, pg_str_set_at(&changes.names, function->name), PG_SHORT_FOLDED);
        pg_buffer_printable(out, pg_buffer_str(&short_name.text));
        pg_vec_push(out, '\n');
    }
    if (changed > rows)
        pg_buffer_printf(out, "%" PRIu64 " more changed by half a point or more.\n", changed - rows);
}

static void print_json(const struct pg_overlap *overlap, struct pg_profile *const profiles[2], pg_buffer *out)
{
    struct pg_json json = {.out = out};
    pg_json_begin_object(&json, NULL);
    pg_json_fixed(&json, "similarity", overlap->similarity, SHARE_DECIMALS);
    pg_json_fixed(&json, "sample_overlap", overlap->sample_overlap, SHARE_DECIMALS);
    pg_json_u64(&json, "common_functions", overlap->common_functions);
    for (int side = 0; side < 2; side++) {
        pg_json_new_line(&json, 1);
        pg_json_begin_object(&json, side == PG_BASE ? "base" : "test");
        pg_json_u64(&json, "samples", overlap->samples[side]);
        pg_json_u64(&json, "unique_functions", overlap->unique_functions[side]);
        pg_json_end_object(&json);
    }
    pg_json_new_line(&json, 1);
    pg_json_begin_array(&json, "moved");
    PG_EACH (function, &overlap->functions) {
        pg_json_new_line(&json, 2);
        pg_json_begin_object(&json, NULL);
        pg_json_fixed(&json, "loss", function->loss, SHARE_DECIMALS);
        pg_json_fixed(&json, "base_share", function->shares[PG_BASE], SHARE_DECIMALS);
        pg_json_fixed(&json, "test_share", function->shares[PG_TEST], SHARE_DECIMALS);
        pg_json_fixed(&json, "similarity", function->similarity, SHARE_DECIMALS);
        put_json_label(&json, profiles[side_of(function)], function->nodes[side_of(function)], PG_LABEL_CONTEXT);
        pg_json_end_object(&json);
    }
    pg_json_end_array(&json);
    pg_json_end_object(&json);
}

struct overlap_inputs {
    const char *const *paths;
    struct pg_profile *const *profiles;
};

static struct pg_error *read_side(void *context, size_t side)
{
    const struct overlap_inputs *inputs = context;
    return pg_profile_read(inputs->profiles[side], inputs->paths[side]);
}

static struct pg_error *compare(const char *const *paths, struct pg_profile *const profiles[2], uint64_t rows,
                                struct pg_overlap *overlap)
{
    unsigned threads = pg_cpu_count();
    PG_TRY(pg_parallel(threads, 2, read_side, &(struct overlap_inputs){paths, profiles}));
    PG_TRY(pg_kinds_check("compare", profiles[PG_BASE]->kind, paths[PG_BASE], profiles[PG_TEST]->kind, paths[PG_TEST]));
    PG_TRY(pg_overlap_of(profiles[PG_BASE], profiles[PG_TEST], threads, overlap));
    for (int side = 0; side < 2; side++)
        if (!overlap->samples[side])
            say_warning("%s has no samples", paths[side]);
    size_t moved;
    PG_PARTITION(moved, PG_MIN(overlap->functions.count, rows), overlap->functions.items[moved].loss > tolerance);
    overlap->functions.count = moved;
    return NULL;
}

static struct pg_error *run(char **argv, int *status)
{
    const char *output = "-";
    double least = 0;
    uint64_t rows = 20;
    bool json = false, summary = false, has_rows = false, demangle = true, ignored;
    const struct option options[] = {
        OPTION("min", &least),
        OPTION_NOTED("topn", &rows, &has_rows),
        OPTION("summary", &summary),
        OPTION("demangle", &demangle),
        OPTION("json", &json),
        OPTION("o output", &output),
        OPTION("sample", &ignored),
        OPTION_REFUSED("function similarity-cutoff value-cutoff",
                       "profgen lists the functions that moved most; --topn=N lists more, and --json suits a filter"),
        OPTION_REFUSED("instr cs", "it is for instrumented profiles, which llvm-profdata compares"),
        OPTION_REFUSED("profile-isfs", "to mark a profile as flow-sensitive, use profgen merge --profile-isfs"),
        LLVM_LIBRARY_OPTIONS_REFUSED,
    };
    AUTO_COMMAND_LINE struct command_line line = {0};
    PG_TRY(parse_options(&line, argv, &overlap_command, options, PG_LENGTH(options)));
    if (line.operands.count != 2)
        return pg_error_new(PG_ERROR_USAGE, "overlap needs two profiles\nprofgen overlap --help has an example");
    if (!(least >= 0 && least <= 1))
        return pg_error_new(PG_ERROR_USAGE, "--min needs a fraction from 0 to 1, such as 0.9");
    if (summary && json)
        return pg_error_new(PG_ERROR_USAGE, "choose one of --summary and --json");

    PG_AUTO_PROFILE struct pg_profile base = {0}, test = {0};
    struct pg_profile *const profiles[2] = {&base, &test};
    PG_AUTO_FREE struct pg_overlap overlap = {0};
    PG_TRY(compare(line.operands.items, profiles, rows, &overlap));
    PG_AUTO_FREE pg_buffer out = {0};
    if (json)
        print_json(&overlap, profiles, &out);
    else if (summary)
        print_summary(&overlap, profiles, has_rows ? rows : SUMMARY_ROWS, &out);
    else
        print_text(&overlap, profiles, demangle ? PG_LABEL_SHORT : 0, &out);
    PG_TRY(pg_output_write(output, pg_buffer_str(&out)));
    if (overlap.similarity < least - tolerance) {
        say("the similarity, %.5f, is below --min=%g", overlap.similarity, least);
        *status = STATUS_TOO_UNLIKE;
    }
    return NULL;
}

const struct command overlap_command = {"overlap", help, run};
