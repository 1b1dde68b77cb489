#include "collect/rare_join.h"

/* The hottest range gets at most this count. A block can lie in several ranges, and compilers keep its count in 32
 * bits. */
enum { MAX_RANGE_COUNT = 1 << 29 };

/* A function that one or more recordings have counted. All figures are in events. */
struct joined_function {
    struct pg_range range;
    uint64_t sampled, replaced; /* the ranges that start in it: of all recordings, and of those that counted it */
    uint64_t entries;           /* as counted */
    uint64_t counted_calls;     /* of it, from counted functions */
    uint64_t sampled_calls;     /* of it, from all other code */
};

struct rare_joining {
    struct pg_counters *counters;
    PG_VEC(const struct pg_rare_binary *) parts; /* one from each recording that has counted the binary */
    PG_VEC(struct joined_function) functions;    /* rising */
};

static void joining_deinit(struct rare_joining *joining)
{
    free((void *)joining->parts.items);
    free(joining->functions.items);
}

static struct joined_function *function_at(const struct rare_joining *joining, uint32_t pc)
{
    size_t after;
    PG_PARTITION(after, joining->functions.count, joining->functions.items[after].range.start <= pc);
    return after && pc < joining->functions.items[after - 1].range.end ? &joining->functions.items[after - 1] : NULL;
}

static struct joined_function *function_entered_at(const struct rare_joining *joining, uint32_t pc)
{
    struct joined_function *function = function_at(joining, pc);
    return function && function->range.start == pc ? function : NULL;
}

static bool fits_code(const struct pg_rare_function *function, const struct pg_code *code)
{
    bool fits = function->range.end <= code->size;
    PG_EACH (block, &function->blocks)
        fits = fits && pg_code_flow(code, block->from) && pg_code_flow(code, block->to);
    PG_EACH (call, &function->calls)
        fits = fits && pg_code_flow(code, call->from) && pg_code_flow(code, call->to);
    return fits;
}

static int compare_starts(const void *first, const void *second)
{
    return PG_COMPARE(((const struct joined_function *)first)->range.start,
                      ((const struct joined_function *)second)->range.start);
}

/* Returns false if the counts cannot be those of this code. */
static bool list_functions(struct rare_joining *joining, const struct pg_code *code)
{
    PG_EACH (part, &joining->parts)
        PG_EACH (function, &(*part)->functions) {
            if (!fits_code(function, code))
                return false;
            pg_vec_push(&joining->functions, (struct joined_function){.range = function->range});
        }
    pg_vec_reserve(&joining->functions, 0);
    qsort(joining->functions.items, joining->functions.count, sizeof *joining->functions.items, compare_starts);
    for (size_t i = 1; i < joining->functions.count; i++) {
        struct pg_range before = joining->functions.items[i - 1].range, range = joining->functions.items[i].range;
        if (range.start < before.end && !pg_range_equal(before, range))
            return false;
    }
    PG_KEEP_IF(function, &joining->functions,
               function == joining->functions.items || function[-1].range.start != function->range.start);
    return true;
}

static uint64_t share_of(uint64_t count, uint64_t part, uint64_t whole)
{
    return part >= whole ? count : (uint64_t)((unsigned __int128)count * part / whole);
}

static uint64_t excess_over(uint64_t count, uint64_t other)
{
    return count - PG_MIN(count, other);
}

/* What is left of a counter that starts at pc. That is the share of the recordings which did not count its function. */
static uint64_t unreplaced(const struct rare_joining *joining, uint32_t pc, uint64_t count)
{
    const struct joined_function *function = function_at(joining, pc);
    if (!function)
        return count;
    return function->sampled > function->replaced
               ? share_of(count, function->sampled - function->replaced, function->sampled)
               : 0;
}

/* The counters' sums have been reopened, so that they are all in `added` or `taken`. */
#define EACH_WAITING(added_counter, set)                                                                               \
    for (size_t list = 0; list <= (set)->taken.count; list++)                                                          \
        PG_EACH (added_counter, list < (set)->taken.count ? &(set)->taken.items[list] : &(set)->added)

static void drop_zeros(struct pg_counter_set *set)
{
    PG_KEEP_IF(added, &set->added, added->counter.count);
    PG_EACH (taken, &set->taken)
        PG_KEEP_IF(added, taken, added->counter.count);
}

static void remove_samples(struct rare_joining *joining)
{
    struct pg_counters *counters = joining->counters;
    PG_EACH (part, &joining->parts)
        PG_EACH (function, &(*part)->functions)
            pg_count_add(&function_at(joining, function->range.start)->replaced, function->sampled);
    EACH_WAITING(range, &counters->ranges)
    {
        struct joined_function *function = function_at(joining, range->counter.from);
        if (function)
            pg_count_add(&function->sampled, range->counter.count);
    }
    EACH_WAITING(range, &counters->ranges)
    {
        uint64_t left = unreplaced(joining, range->counter.from, range->counter.count);
        counters->ledger.read = excess_over(counters->ledger.read, range->counter.count - left);
        range->counter.count = left;
    }
    EACH_WAITING(branch, &counters->branches)
    {
        branch->counter.count = unreplaced(joining, branch->counter.from, branch->counter.count);
        struct joined_function *callee = function_entered_at(joining, branch->counter.to);
        if (callee)
            pg_count_add(&callee->sampled_calls, branch->counter.count);
    }
}

static void sum_entries(struct rare_joining *joining, const struct pg_rare_function *function, uint64_t weight)
{
    if (function->blocks.count && function->blocks.items[0].from == function->range.start)
        pg_count_add(&function_at(joining, function->range.start)->entries,
                     pg_count_times(function->blocks.items[0].count, weight));
    PG_EACH (call, &function->calls) {
        struct joined_function *callee = function_entered_at(joining, call->to);
        if (callee)
            pg_count_add(&callee->counted_calls, pg_count_times(call->count, weight));
    }
}

/* A function's head count is the sum of the branches to its start. Where the samples have too many calls from code that
 * was not counted, those shrink. Where they have too few, the rest come from outside the binary. */
static void fit_calls_to_entries(struct rare_joining *joining)
{
    struct pg_counter_set *branches = &joining->counters->branches;
    EACH_WAITING(branch, branches)
    {
        const struct joined_function *callee = function_entered_at(joining, branch->counter.to);
        if (callee && callee->sampled <= callee->replaced)
            branch->counter.count = share_of(branch->counter.count, excess_over(callee->entries, callee->counted_calls),
                                             callee->sampled_calls);
    }
    PG_EACH (function, &joining->functions) {
        uint64_t sampled = share_of(function->sampled_calls, function->replaced, function->sampled);
        uint64_t missing = excess_over(excess_over(function->entries, function->counted_calls), sampled);
        pg_counter_add(branches, 0, PG_EXTERNAL, function->range.start, missing);
    }
}

/* The counts know no callers, so they go to the empty context. */
static void add_counts(struct pg_counters *counters, const struct pg_rare_function *function, uint64_t weight)
{
    PG_EACH (block, &function->blocks) {
        uint64_t events = pg_count_times(block->count, weight);
        pg_counter_add(&counters->ranges, 0, block->from, block->to, events);
        pg_count_add(&counters->ledger.read, events);
    }
    PG_EACH (call, &function->calls)
        pg_counter_add(&counters->branches, 0, call->from, call->to, pg_count_times(call->count, weight));
}

static struct pg_error *join_binary(struct pg_tracked *tracked, const pg_rare_counts *counts, uint64_t hash)
{
    PG_CLEANUP(joining_deinit) struct rare_joining joining = {.counters = &tracked->counters};
    PG_EACH (part, counts)
        if (part->code_hash == hash)
            pg_vec_push(&joining.parts, part);
    if (!joining.parts.count)
        return NULL;
    if (!list_functions(&joining, &tracked->binary->code))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "the recorded counts of rare code do not fit the instructions of %s\n"
                            "name the binary with its symbols; if it has them, copy the recording again",
                            tracked->binary->elf->path);
    pg_counter_set_reopen(&tracked->counters.ranges);
    pg_counter_set_reopen(&tracked->counters.branches);
    remove_samples(&joining);
    PG_EACH (part, &joining.parts)
        PG_EACH (function, &(*part)->functions)
            sum_entries(&joining, function, (*part)->weight);
    fit_calls_to_entries(&joining);
    PG_EACH (part, &joining.parts)
        PG_EACH (function, &(*part)->functions)
            add_counts(&tracked->counters, function, (*part)->weight);
    drop_zeros(&tracked->counters.ranges);
    drop_zeros(&tracked->counters.branches);
    return NULL;
}

/* The threads' counters are summed first, so that no rounding depends on how the samples were shared among them. */
static uint64_t sum_and_find_hottest(struct pg_counters *counters, unsigned threads)
{
    pg_counters_sum(counters, threads);
    uint64_t hottest = 0;
    PG_EACH (range, &counters->ranges.summed)
        hottest = PG_MAX(hottest, range->count);
    pg_counter_set_reopen(&counters->ranges);
    pg_counter_set_reopen(&counters->branches);
    return hottest;
}

static bool can_join(const struct pg_tracked *tracked)
{
    return !tracked->trial_of && tracked->counters.periods.samples;
}

struct pg_error *pg_rare_join(struct pg_tracked_list *list, const pg_rare_counts *counts)
{
    PG_AUTO_FREE uint64_t *hashes = pg_alloc(list->count, sizeof *hashes);
    uint64_t divisor = UINT64_MAX;
    bool has_counts = false;
    for (size_t i = 0; counts->count && i < list->count; i++) {
        hashes[i] = can_join(list->items[i]) ? pg_rare_code_hash(list->items[i]->binary->elf) : 0;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (hashes[earlier] == hashes[i])
                hashes[i] = 0; /* the counts are those of all copies of a binary together */
        PG_EACH (part, counts)
            if (hashes[i] && part->code_hash == hashes[i]) {
                divisor = PG_MIN(divisor, part->weight);
                has_counts = true;
            }
    }
    for (size_t i = 0; has_counts && i < list->count; i++) {
        struct pg_tracked *tracked = list->items[i];
        if (!can_join(tracked))
            continue;
        tracked->is_rescaled = true;
        tracked->sampled_stability = pg_stability_measure(&tracked->counters, &tracked->loop_excess);
        uint64_t hottest = sum_and_find_hottest(&tracked->counters, list->threads);
        divisor = PG_MAX(divisor, hottest / MAX_RANGE_COUNT);
        if (hashes[i])
            PG_TRY(join_binary(tracked, counts, hashes[i]));
    }

    /* The binaries may share one profile, so all of them get the same scale. */
    for (size_t i = 0; i < list->count; i++) {
        struct pg_periods *periods = &list->items[i]->counters.periods;
        if (!list->items[i]->is_rescaled)
            continue;
        uint64_t samples = pg_count_divided(periods->events, divisor);
        *periods = (struct pg_periods){samples, pg_count_times(samples, divisor), 1};
    }
    return NULL;
}
