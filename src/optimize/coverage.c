#include "optimize/coverage.h"

#include <math.h>
#include <unistd.h>

#include "base/demangle.h"
#include "optimize/training.h"
#include "optimize/transaction/files.h"
#include "optimize/units.h"
#include "optimize/unsampled.h"

enum { MOST_NAMED_FUNCTIONS = 5, MOST_TEST_ROUNDS = 400 };

/* Shares of the work. */
static const double hot_share = 0.1, notable_share = 0.01;

/* Only a test's hot code matters, and a short recording shows that. */
static const double test_record_seconds = 2;

static struct pg_error *collect(const struct pg_optimize_state *state, const char *recording,
                                struct pg_collection *collection)
{
    struct pg_request request = pg_training_request(state, &recording, NULL);
    struct pg_collection_options options = pg_request_collection_options(&request);
    options.all_binaries = options.ignore_stacks = options.keep_first_times = true;
    pg_collection_init(collection, &options);
    PG_CLEANUP(pg_warnings_deinit) pg_warnings given_by_conversion = {0};
    PG_TRY(pg_collection_read(collection, recording, &given_by_conversion));
    PG_TRY(pg_collection_finish(collection));
    for (size_t i = 0; i < collection->tracked.count; i++)
        pg_counters_sum(&collection->tracked.items[i]->counters, state->request->threads);
    return NULL;
}

static bool is_own(const struct pg_optimize_state *state, const struct pg_tracked *tracked)
{
    return !tracked->trial_of && pg_build_made(&state->last_build, tracked->binary->elf->path);
}

/* The bytes of code that ran stand for the work. */
static double work_of(const struct pg_counter *range)
{
    return range->to < range->from ? 0 : (double)range->count * (range->to - range->from + 1);
}

static double total_work(const struct pg_optimize_state *state, const struct pg_collection *collection)
{
    double work = 0;
    for (size_t i = 0; i < collection->tracked.count; i++)
        if (is_own(state, collection->tracked.items[i]))
            PG_EACH (range, &collection->tracked.items[i]->counters.ranges.summed)
                work += work_of(range);
    return work;
}

/* Shares of the work, by function name. Start with a zeroed one. */
struct function_shares {
    struct pg_names names;
    PG_VEC(double) shares; /* by the name's id */
};

static void function_shares_deinit(struct function_shares *functions)
{
    pg_names_deinit(&functions->names);
    free(functions->shares.items);
}

static void add_share(struct function_shares *functions, const struct pg_binary *binary, uint32_t pc, double share)
{
    uint32_t start = pg_symbols_start_up_to(&binary->symbols, pc);
    struct pg_symbol_slice symbols = pg_symbols_within(&binary->symbols, start, start + 1);
    if (!symbols.count || !pg_symbol_name(&binary->symbols, symbols.items).size)
        return;
    uint32_t id = pg_names_intern(&functions->names, pg_symbol_name(&binary->symbols, symbols.items));
    pg_vec_extend(&functions->shares, id + 1);
    functions->shares.items[id] += share;
}

/* Removes the function with the largest share, and returns its name's id. Returns 0 if no share is notable. */
static uint32_t take_hottest(struct function_shares *functions, double *share)
{
    uint32_t hottest = 0;
    *share = notable_share;
    for (uint32_t id = 1; id < functions->shares.count; id++)
        if (functions->shares.items[id] > *share) {
            *share = functions->shares.items[id];
            hottest = id;
        }
    if (hottest)
        functions->shares.items[hottest] = 0;
    return hottest;
}

static void mark_trained_code(const struct pg_collection *training, const char *binary, pg_buffer *ret)
{
    for (size_t i = 0; i < training->tracked.count; i++) {
        const struct pg_tracked *tracked = training->tracked.items[i];
        if (tracked->trial_of || strcmp(tracked->binary->elf->path, binary) != 0)
            continue;
        PG_EACH (range, &tracked->counters.ranges.summed)
            if (work_of(range) > 0) {
                pg_vec_extend(ret, (size_t)range->to + 1);
                memset(ret->items + range->from, 1, range->to - range->from + 1);
            }
    }
}

static void find_untrained_code(const struct pg_optimize_state *state, const struct pg_collection *training,
                                const struct pg_collection *testing, struct pg_test_result *test)
{
    double total = total_work(state, testing);
    if (total <= 0)
        return;
    test->untrained = 0;
    PG_CLEANUP(function_shares_deinit) struct function_shares functions = {0};
    for (size_t i = 0; i < testing->tracked.count; i++) {
        const struct pg_tracked *tracked = testing->tracked.items[i];
        if (!is_own(state, tracked))
            continue;
        PG_AUTO_FREE pg_buffer is_trained = {0};
        mark_trained_code(training, tracked->binary->elf->path, &is_trained);
        PG_EACH (range, &tracked->counters.ranges.summed) {
            uint64_t bytes = 0;
            for (uint64_t pc = range->from; pc <= range->to; pc++)
                bytes += pc >= is_trained.count || !is_trained.items[pc];
            double share = (double)bytes * (double)range->count / total;
            test->untrained += share;
            if (bytes)
                add_share(&functions, tracked->binary, range->from, share);
        }
    }
    double share;
    for (uint32_t id;
         test->untrained_functions.count < MOST_NAMED_FUNCTIONS && (id = take_hottest(&functions, &share));) {
        PG_AUTO_FREE pg_buffer name = {0};
        pg_demangle(pg_names_text(&functions.names, id), &name);
        const char *kept = pg_arena_copy(&state->result->arena, name.items, name.count);
        pg_vec_push(&test->untrained_functions, kept);
    }
}

static struct pg_error *cover_test(const struct pg_optimize_state *state, const struct pg_collection *training,
                                   const struct pg_known_workload *workload, struct pg_test_result *test)
{
    if (workload->trains) {
        test->untrained = 0;
        return NULL;
    }
    double seconds = fmin(state->request->record_seconds, test_record_seconds);
    PG_AUTO_FREE char *recording = pg_format("%s/test.perf.data", state->transaction->directory);
    PG_CLEANUP(pg_collection_deinit) struct pg_collection testing = {0};
    PG_TRY(pg_record_test(state, recording, test->command,
                          (uint64_t)fmin(ceil(seconds / workload->seconds), MOST_TEST_ROUNDS)));
    struct pg_error *error = collect(state, recording, &testing);
    if (!error)
        find_untrained_code(state, training, &testing, test);
    unlink(recording);

    /* A test that gave no samples has an unknown share. */
    if (!pg_can_go_on(state, error))
        return error;
    pg_error_destroy(error);
    return NULL;
}

struct object_search {
    const struct pg_optimize_state *state;
    const struct function_shares *functions; /* the hot ones that have no debug information */
    pg_hot_units *units;
};

/* An object file that a compiler wrote during the build has debug information, unless the flags did not reach it. */
static struct pg_error *search_object(void *context, const char *path, const struct stat *facts)
{
    const struct object_search *search = context;
    struct pg_str name = pg_str_of(path);
    if (!S_ISREG(facts->st_mode) || !pg_str_eat_suffix(&name, ".o") || !pg_build_made(&search->state->last_build, path))
        return NULL;
    PG_CLEANUP(pg_binary_close_variable) struct pg_binary *object = NULL;
    pg_error_destroy(pg_binary_open(path, NULL, &object));
    if (!object || object->debug_elf || !pg_elf_section(object->elf, ".comment"))
        return NULL;
    double share = 0;
    PG_EACH (symbol, &object->symbols.all) {
        uint32_t id = pg_names_find(&search->functions->names, pg_symbol_name(&object->symbols, symbol));
        share += id ? search->functions->shares.items[id] : 0;
    }
    if (share > 0) {
        const char *kept = pg_keep_string(search->state, pg_format("%s", path));
        pg_vec_push(search->units, (struct pg_hot_unit){.name = kept, .share = share});
    }
    return NULL;
}

static struct pg_error *list_units(const struct pg_optimize_state *state, const struct pg_tracked *tracked,
                                   double total, struct function_shares *without_unit, pg_hot_units *ret)
{
    struct pg_debug *debug = tracked->binary->debug;
    PG_TRY(pg_debug_open(debug, state->request->threads));
    PG_AUTO_FREE double *shares = pg_alloc(debug->units.count + 1, sizeof *shares);
    PG_EACH (range, &tracked->counters.ranges.summed) {
        struct pg_compile_unit *unit = pg_debug_unit_at(debug, range->from);
        if (unit)
            shares[unit - debug->units.items] += work_of(range) / total;
        else
            add_share(without_unit, tracked->binary, range->from, work_of(range) / total);
    }
    PG_AUTO_FREE uint64_t *only_unit = pg_alloc(debug->units.count + 1, sizeof *only_unit);
    for (size_t i = 0; i < debug->units.count; i++) {
        struct pg_compile_unit *unit = &debug->units.items[i];
        if (shares[i] <= 0)
            continue;
        PG_TRY(pg_compile_unit_index(unit));
        only_unit[i] = 1;
        enum pg_compiler compiler = pg_producer_by_weight(debug, only_unit).compiler;
        only_unit[i] = 0;
        PG_AUTO_FREE char *source = pg_unit_project_source(unit, state->transaction->project);
        if (source && (compiler == PG_COMPILER_CLANG || compiler == PG_COMPILER_GCC)) {
            const char *kept = pg_keep_string(state, pg_format("%s", source));
            pg_vec_push(ret, (struct pg_hot_unit){kept, kept, compiler, shares[i]});
        }
    }
    return NULL;
}

struct pg_error *pg_find_coverage(struct pg_optimize_state *state, pg_hot_units *ret)
{
    PG_CLEANUP(pg_collection_deinit) struct pg_collection training = {0};
    PG_TRY(collect(state, state->request->recording, &training));
    double total = total_work(state, &training);
    PG_CLEANUP(function_shares_deinit) struct function_shares without_unit = {0};
    for (size_t i = 0; total > 0 && i < training.tracked.count; i++)
        if (is_own(state, training.tracked.items[i]))
            PG_TRY(list_units(state, training.tracked.items[i], total, &without_unit, ret));
    double unknown = 0;
    PG_EACH (share, &without_unit.shares)
        unknown += *share;
    if (unknown >= hot_share)
        PG_TRY(pg_visit_files(state->transaction->project, state->transaction->directory, search_object,
                              &(struct object_search){state, &without_unit, ret}));
    PG_TRY(pg_judge_hot_units(state, ret));

    PG_EACH (test, &state->result->tests) {
        test->untrained_functions.count = 0;
        PG_EACH (workload, &state->workloads)
            if (strcmp(workload->command, test->command) == 0)
                PG_TRY(cover_test(state, &training, workload, test));
    }
    return NULL;
}

struct pg_error *pg_judge_hot_units(const struct pg_optimize_state *state, const pg_hot_units *units)
{
    PG_CLEANUP(pg_compiled_sources_deinit) struct pg_compiled_sources compiled = {0};
    pg_compiled_sources_init(&compiled, &state->last_build);
    const struct pg_hot_unit *hottest = NULL;
    double missed = 0;
    PG_EACH (unit, units) {
        if (unit->source && pg_compiled_sources_has(&compiled, unit->source))
            continue;
        missed += unit->share;
        hottest = !hottest || unit->share > hottest->share ? unit : hottest;
    }
    if (!hottest || missed < hot_share)
        return NULL;
    return pg_error_new(PG_ERROR_USAGE,
                        "the profile cannot reach %.0f%% of the hot code, such as %s\n"
                        "the build does not compile that file again, or ignored the flags: they reach the compiler "
                        "through LD_PRELOAD, so a sub-build must keep its environment",
                        100 * missed, hottest->name);
}

void pg_warn_of_other_compiler(const struct pg_optimize_state *state, const pg_hot_units *units)
{
    const char *example = NULL;
    double missed = 0;
    PG_EACH (unit, units)
        if (unit->compiler && !state->result->flags.added[unit->compiler].count) {
            missed += unit->share;
            example = unit->name;
        }
    if (missed >= hot_share)
        pg_warn(&state->result->warnings,
                "%.0f%% of the hot code, such as %s, gets no profile, since gcc shares no format with clang and rustc\n"
                "compile all of the project's C and C++ with clang",
                100 * missed, example);
}

struct pg_error *pg_find_unsampled_sources(const struct pg_optimize_state *state, pg_words *ret)
{
    PG_CLEANUP(pg_compiled_sources_deinit) struct pg_compiled_sources compiled = {0};
    pg_compiled_sources_init(&compiled, &state->last_build);
    PG_AUTO_FREE bool *is_sampled = pg_alloc(compiled.sources.count + 1, sizeof *is_sampled);
    PG_AUTO_FREE bool *is_linked = pg_alloc(compiled.sources.count + 1, sizeof *is_linked);
    PG_EACH (binary, &state->result->binaries)
        PG_TRY(pg_mark_sources_of(&compiled, *binary, is_sampled));
    PG_EACH (file, &state->baseline.files) {
        bool is_first_name = file == &state->baseline.files.items[file->first_name];
        struct pg_error *error = is_first_name ? pg_mark_sources_of(&compiled, file->path, is_linked) : NULL;
        if (pg_error_is(error, PG_ERROR_NO_MEMORY))
            return error;
        pg_error_destroy(error);
    }
    for (size_t i = 0; i < compiled.sources.count; i++)
        if (is_linked[i] && !is_sampled[i]) {
            const char *source = pg_keep_string(state, pg_format("%s", compiled.sources.items[i].logged));
            pg_vec_push(ret, source);
        }
    size_t sources = ret->count;
    pg_find_unsampled_outputs(&state->last_build, &state->result->binaries, ret);
    for (size_t i = sources; i < ret->count; i++)
        ret->items[i] = pg_keep_string(state, pg_format("%s", ret->items[i]));
    return NULL;
}
