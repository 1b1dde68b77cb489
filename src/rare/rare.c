#include "rare/rare.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>

#include "base/cursor.h"
#include "base/thread_pool.h"
#include "base/threads.h"
#include "collect/collection.h"
#include "os/overwrite.h"
#include "os/path.h"
#include "perf/data/appendix.h"
#include "rare/exchange.h"
#include "rare/thin.h"
#include "rare/unwinders.h"
#include "record/software/agent/files.h"

/* The counted functions of a binary have at most one in this many of its sampled ranges. */
enum { RANGES_PER_COUNTED = 10 };

struct pg_rare_run {
    const char *recording;
    uint64_t weight; /* as in pg_rare_binary */
    struct pg_collection collection;
    PG_VEC(struct pg_counting_plan) plans;
    struct pg_rare_exchange exchange;
    pg_warnings warnings;
};

bool pg_rare_is_available(void)
{
    return pg_rare_host_object().size > 0;
}

/* The object goes straight to the linker, so that an earlier -x does not make it a source file. */
struct pg_error *pg_rare_put_link_flag(pg_buffer *out)
{
    char path[PG_AGENT_PATH_SIZE];
    PG_TRY(pg_agent_install_file(pg_rare_host_object(), "o", path));
    pg_buffer_printf(out, "-Wl,%s", path);
    return NULL;
}

static bool is_countable(const struct pg_elf *elf)
{
    const struct pg_section *section = pg_elf_section(elf, PG_RARE_SECTION);
    struct pg_cursor in = pg_cursor_at(section ? section->bytes : (struct pg_str){0}, offsetof(Elf64_Nhdr, n_type));
    return pg_cursor_u32(&in) == PG_RARE_VERSION;
}

bool pg_rare_is_countable(const char *path)
{
    unsigned type = pg_path_elf_type(path);
    PG_CLEANUP(pg_elf_close_variable) struct pg_elf *elf =
        type == ET_EXEC || type == ET_DYN ? pg_elf_try_open(path) : NULL;
    return elf && is_countable(elf);
}

/* The kernel restarts a restartable sequence only while it runs at its own address. */
static const char *find_obstacle(const struct pg_binary *binary)
{
    if (!pg_elf_has_symbol_table(pg_binary_symbol_file(binary)))
        return "it has no symbols";
    if (!pg_rare_code_segment(binary->elf))
        return "it has several executable segments";
    return pg_elf_section(binary->elf, "__rseq_cs") ? "it has restartable sequences" : NULL;
}

static struct pg_error *plan_binary(struct pg_rare_run *run, struct pg_tracked *tracked, unsigned threads)
{
    uint64_t hash = pg_rare_code_hash(tracked->binary->elf);
    PG_EACH (known, &run->plans)
        if (known->code_hash == hash)
            return NULL; /* the plan for one copy of a binary serves them all */
    const char *obstacle = find_obstacle(tracked->binary);
    pg_vec_push(&run->plans, (struct pg_counting_plan){.binary = tracked->binary, .code_hash = hash});
    struct pg_counting_plan *plan = &pg_vec_last(&run->plans);
    if (!obstacle)
        PG_TRY(pg_choose_thin_functions(tracked, tracked->counters.ledger.read / RANGES_PER_COUNTED, threads, plan));
    if (plan->functions.count && !pg_counting_plan_make(plan))
        obstacle = "none of its thinly sampled functions is sure to work when it is patched";
    if (obstacle)
        pg_warn(&run->warnings, "the rare code of %s is not counted, since %s\nits profile has only the samples",
                tracked->binary->elf->path, obstacle);
    if (!plan->patches.count) {
        pg_counting_plan_deinit(plan);
        run->plans.count--;
    }
    return NULL;
}

static struct pg_error *read_samples(struct pg_rare_run *run, unsigned threads)
{
    struct pg_collection_options options = {
        .recording.threads = threads, .all_binaries = true, .ignore_stacks = true, .keep_first_times = true};
    pg_collection_init(&run->collection, &options);
    PG_CLEANUP(pg_warnings_deinit) pg_warnings repeated_by_conversion = {0};
    PG_TRY(pg_collection_read(&run->collection, run->recording, &repeated_by_conversion));
    return pg_collection_finish(&run->collection);
}

/* The handler may be set by the file that has the unwinder, or by one of the project's own. */
static bool warn_of_unwinder(struct pg_rare_run *run)
{
    const struct pg_recorded_files *files = &run->collection.files;
    PG_AUTO_FREE char *caller = NULL;
    bool sets_handlers = false;
    for (uint32_t file = 0; file < files->matches.count; file++) {
        PG_CLEANUP(pg_elf_close_variable) struct pg_elf *elf = pg_elf_try_open(pg_recorded_file_path(files, file));
        struct pg_unwinder_use use = elf ? pg_unwinder_use_of(elf) : (struct pg_unwinder_use){0};
        sets_handlers |= use.sets_handlers && (use.unwinder.size || is_countable(elf));
        if (use.unwinder.size && !caller)
            caller = pg_format("%s calls %.*s", elf->path, PG_STR_ARGS(use.unwinder));
    }
    if (caller && sets_handlers)
        pg_warn(&run->warnings,
                "rare code is not counted, since %s, and a signal handler could not unwind through counted code\n"
                "the profile has only the samples",
                caller);
    return caller && sets_handlers;
}

/* A sample's period is the taken branches that it stands for, and it adds that to each of its ranges. So one execution
 * gives a range as many events as a sample has ranges. */
static struct pg_error *make_plans(struct pg_rare_run *run, uint64_t repeats)
{
    PG_CLEANUP(pg_thread_pool_end) struct pg_thread_pool pool;
    pg_thread_pool_start(&pool);
    unsigned threads = pg_cpu_count();
    PG_TRY(read_samples(run, threads));
    const struct pg_tracked_list *list = &run->collection.tracked;
    uint64_t range_events = 0, sample_events = 0;
    bool may_unwind = warn_of_unwinder(run);
    for (size_t i = 0; i < list->count; i++) {
        struct pg_tracked *tracked = list->items[i];
        if (tracked->trial_of || !tracked->counters.periods.samples || !is_countable(tracked->binary->elf))
            continue;
        pg_count_add(&range_events, tracked->counters.ledger.read);
        pg_count_add(&sample_events, tracked->counters.periods.events);
        if (!may_unwind)
            PG_TRY(plan_binary(run, tracked, threads));
    }
    if (!sample_events)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "%s has no samples of a program or library that was built to be counted\n"
                            "build with debug information under profgen build --countable, link dynamically, and "
                            "record that build",
                            run->recording);
    run->weight = pg_count_times(PG_MAX(pg_count_divided(range_events, sample_events), 1), repeats);
    return NULL;
}

struct pg_error *pg_rare_run_create(const char *recording, uint64_t repeats, struct pg_rare_run **ret)
{
    struct pg_rare_run *run = *ret = pg_alloc(1, sizeof *run);
    run->recording = recording;
    run->exchange = PG_NO_EXCHANGE;
    if (!pg_rare_is_available())
        return pg_error_new(PG_ERROR_UNSUPPORTED, "profgen cannot count rare code on this architecture\n"
                                                  "convert the recording as it is");
    PG_TRY(pg_data_appendix_check(recording));
    PG_TRY(pg_collection_check_intact(&run->collection, make_plans(run, repeats)));
    pg_overwrite_allow_update(recording);
    return pg_rare_exchange_open(&run->exchange, run->plans.items, run->plans.count);
}

void pg_rare_run_destroy(struct pg_rare_run *run)
{
    if (!run)
        return;
    pg_rare_exchange_close(&run->exchange);
    PG_EACH (plan, &run->plans)
        pg_counting_plan_deinit(plan);
    free(run->plans.items);
    pg_collection_deinit(&run->collection);
    pg_warnings_deinit(&run->warnings);
    free(run);
}

struct pg_error *pg_rare_run_export(const struct pg_rare_run *run)
{
    return setenv(PG_RARE_VARIABLE, run->exchange.setting, 1) == 0 ? NULL
                                                                   : pg_error_system(errno, "set", PG_RARE_VARIABLE);
}

static void warn_of_outcomes(const struct pg_rare_run *run, size_t plan, bool was_knocked, pg_warnings *warnings)
{
    static const char *const causes[PG_RARE_OUTCOMES] = {
        [PG_RARE_THREADS] = "other threads were running when it was loaded",
        [PG_RARE_TRACED] = "a debugger or another tracer was attached",
        [PG_RARE_SHADOW_STACK] = "a shadow stack was in use",
        [PG_RARE_READ_ONLY] = "the system does not let a program change its own code",
        [PG_RARE_NO_ROOM] = "there was no free memory near it",
        [PG_RARE_RELOADED] = "one process loaded it over and over",
    };
    const char *path = run->plans.items[plan].binary->elf->path;
    uint64_t all = 0;
    for (enum pg_rare_outcome outcome = 0; outcome < PG_RARE_OUTCOMES; outcome++)
        all += pg_rare_exchange_outcomes(&run->exchange, plan, outcome);
    for (enum pg_rare_outcome outcome = PG_RARE_COUNTED + 1; outcome < PG_RARE_OUTCOMES; outcome++) {
        unsigned times = pg_rare_exchange_outcomes(&run->exchange, plan, outcome);
        if (times)
            pg_warn(warnings,
                    "the rare code of %s went uncounted in %u of %" PRIu64 " loads, since %s\n"
                    "functions that ran only there keep their samples",
                    path, times, all, causes[outcome]);
    }
    if (!all && !was_knocked)
        pg_warn(warnings,
                "the rare code of %s went uncounted, so its profile has only the samples\n"
                "run the recorded build, linked dynamically, as the same user and with " PG_RARE_VARIABLE
                " left in its environment",
                path);
}

struct pg_error *pg_rare_run_finish(struct pg_rare_run *run, size_t *ret, pg_warnings *warnings)
{
    pg_vec_append(warnings, run->warnings.items, run->warnings.count);
    run->warnings.count = 0;
    bool was_knocked = pg_rare_exchange_was_knocked(&run->exchange);
    if (was_knocked)
        pg_warn(warnings, "rare code went uncounted where it was loaded under a seccomp filter of the workload's own\n"
                          "functions that ran only there keep their samples");
    PG_CLEANUP(pg_rare_counts_deinit) pg_rare_counts counts = {0};
    *ret = 0;
    for (size_t i = 0; i < run->plans.count; i++) {
        struct pg_counting_plan *plan = &run->plans.items[i];
        warn_of_outcomes(run, i, was_knocked, warnings);
        pg_vec_push(&counts, (struct pg_rare_binary){.code_hash = plan->code_hash, .weight = run->weight});
        pg_counting_plan_read(plan, pg_rare_exchange_counts(&run->exchange, i), &pg_vec_last(&counts));
        *ret += pg_vec_last(&counts).functions.count;
    }
    PG_TRY(pg_collection_check_intact(&run->collection, NULL));
    PG_AUTO_FREE pg_buffer bytes = {0};
    if (*ret)
        pg_rare_counts_encode(&counts, &bytes);
    return pg_data_appendix_replace(run->recording, pg_buffer_str(&bytes));
}

struct pg_error *pg_rare_remove_counts(const char *recording)
{
    return pg_data_appendix_replace(recording, (struct pg_str){0});
}
