#include "collect/tracked.h"

#include "base/threads.h"
#include "binary/ftrace.h"
#include "binary/probes/probes.h"
#include "counters/merge.h"

/* A trial passes if at most one branch in this many misses the binary's instructions. In other code nearly all do. */
enum { BRANCHES_PER_MISPLACED = 100 };

void pg_tracked_list_init(struct pg_tracked_list *list, unsigned threads)
{
    *list = (struct pg_tracked_list){.threads = threads};
    list->items = (struct pg_tracked **)pg_realloc(NULL, PG_MAX_TRACKED, sizeof *list->items);
}

static void destroy(struct pg_tracked *tracked, unsigned threads)
{
    for (unsigned i = 0; tracked->by_thread && i < threads; i++) {
        pg_unwinder_destroy(tracked->by_thread[i].unwinder);
        pg_target_sums_deinit(&tracked->by_thread[i].loop_excess);
        pg_single_branches_deinit(&tracked->by_thread[i].single_branches);
        pg_address_counts_deinit(&tracked->by_thread[i].addresses);
    }
    free(tracked->vtables.items);
    pg_tally_deinit(&tracked->vtable_loads);
    pg_address_samples_deinit(&tracked->addresses);
    free(tracked->by_thread);
    pg_counters_deinit(&tracked->of_single_branches);
    pg_target_sums_deinit(&tracked->loop_excess);
    pg_counters_deinit(&tracked->counters);
    pg_binary_identity_deinit(&tracked->identity);
    if (!tracked->trial_of)
        pg_binary_close(tracked->binary);
    free(tracked->other_build_path);
    free(tracked->other_build_id);
    free(tracked);
}

void pg_tracked_list_deinit(struct pg_tracked_list *list)
{
    while (list->count)
        destroy(list->items[--list->count], list->threads);
    free((void *)list->items);
}

static struct pg_error *check_room(const struct pg_tracked_list *list)
{
    if (list->count < PG_MAX_TRACKED)
        return NULL;
    return pg_error_hinted(PG_ERROR_UNSUPPORTED, PG_HINT_FEWER_BINARIES, "more than %d binaries, which is the limit",
                           PG_MAX_TRACKED);
}

/* From the moment that the entry is in the list, it has its binary, even if memory then runs out. */
static struct pg_tracked *append(struct pg_tracked_list *list, struct pg_binary **binary, struct pg_tracked *trial_of)
{
    struct pg_tracked *tracked = pg_alloc(1, sizeof *tracked);
    *tracked = (struct pg_tracked){*binary, .trial_of = trial_of};
    list->items[list->count++] = tracked;
    if (!trial_of)
        *binary = NULL;
    tracked->by_thread = pg_alloc(list->threads, sizeof *tracked->by_thread);
    return tracked;
}

struct pg_error *pg_tracked_add(struct pg_tracked_list *list, struct pg_binary **binary, bool is_kernel)
{
    PG_TRY(check_room(list));
    struct pg_tracked *tracked = append(list, binary, NULL);
    tracked->has_probes = pg_probes_file(tracked->binary);
    pg_binary_identity_init(&tracked->identity, tracked->binary, is_kernel);
    if (tracked->identity.runs_in_kernel)
        pg_ftrace_find_calls(tracked->binary);
    return NULL;
}

struct pg_error *pg_tracked_add_trial(struct pg_tracked_list *list, struct pg_tracked *own, enum pg_match match)
{
    PG_TRY(check_room(list));
    struct pg_tracked *trial = append(list, &own->binary, own);
    trial->trial_match = match;
    trial->has_probes = own->has_probes;
    return NULL;
}

struct pg_error *pg_tracked_list_prepare_for_prefixes(struct pg_tracked_list *list, bool prefix_is_given)
{
    struct pg_tracked *program = NULL;
    size_t programs = 0;
    for (size_t i = 0; i < list->given_count; i++) {
        if (!prefix_is_given && !pg_is_library(list->items[i]->binary)) {
            program = list->items[i];
            programs++;
        }
    }
    bool is_in_doubt = list->given_count == 1 ? !programs : programs == 1 && program->binary->elf->kind != PG_ELF_FIXED;
    if (!is_in_doubt || list->count > list->given_count)
        return NULL;
    PG_TRY(pg_tracked_add_trial(list, program ?: list->items[0], PG_MATCH_NONE));
    list->without_prefix = pg_vec_last(list);
    return NULL;
}

static void count_single_branches(struct pg_tracked *tracked, struct pg_thread_counts *own,
                                  struct pg_single_branch_forms forms, bool for_layout)
{
    const pg_added_counters *branches = &tracked->of_single_branches.branches.added;
    size_t known = branches->count;
    pg_single_branches_count(&own->single_branches, &tracked->binary->code, forms, for_layout,
                             &tracked->of_single_branches, &tracked->stats.walk);
    pg_single_branches_deinit(&own->single_branches);
    pg_count_add(&tracked->stats.used, own->single_samples);
    own->single_samples = 0;

    /* For stability, a sample whose branch counts twice is like a loop of two turns. */
    for (size_t i = known; i < branches->count && pg_single_branch_weight(forms) == 2; i++)
        pg_target_sums_add(&own->loop_excess, branches->items[i].counter.to, branches->items[i].counter.count);
}

void pg_tracked_list_count_single_branches(struct pg_tracked_list *list, struct pg_single_branch_forms forms,
                                           bool for_layout)
{
    for (size_t i = 0; i < list->count; i++)
        for (unsigned j = 0; j < list->threads; j++)
            count_single_branches(list->items[i], &list->items[i]->by_thread[j], forms, for_layout);
}

static struct pg_error *finish_unwinder(void *context, size_t index)
{
    const struct pg_tracked_list *list = context;
    struct pg_unwinder *unwinder = list->items[index / list->threads]->by_thread[index % list->threads].unwinder;
    return unwinder ? pg_unwinder_finish(unwinder) : NULL;
}

/* A mapping with the binary's name passes untested if no other mapping matched better. Should it be of another build,
 * the user then learns that the binary looks rebuilt, and not that it has no samples. */
static bool trial_passes(const struct pg_tracked_list *list, const struct pg_tracked *trial)
{
    if (trial == list->without_prefix)
        return list->seen_prefix == (list->given_count > 1);
    if (trial->trial_match == PG_MATCH_PERHAPS_BY_NAME && !trial->trial_of->file)
        return true;
    const struct pg_walk_stats *walk = &trial->stats.walk;
    return walk->branches && walk->misplaced <= walk->branches / BRANCHES_PER_MISPLACED;
}

static struct pg_error *merge_counters(struct pg_tracked *tracked, unsigned threads, struct pg_counters *to)
{
    struct pg_counters *parts[PG_MAX_THREADS + 1];
    size_t count = 0;
    for (unsigned i = 0; i < threads; i++)
        if (tracked->by_thread[i].unwinder)
            parts[count++] = pg_unwinder_counters(tracked->by_thread[i].unwinder);
    if (tracked->of_single_branches.ledger.read)
        parts[count++] = &tracked->of_single_branches;
    return pg_counters_merge(to, parts, count, threads);
}

static struct pg_error *infer_counters(void *context, size_t index)
{
    struct pg_tracked *tracked = ((const struct pg_tracked_list *)context)->items[index];
    PG_AUTO_FREE pg_u64s block_samples = {0};
    if (tracked->addresses.hits.all.count)
        pg_infer_counters(&tracked->addresses, &tracked->binary->code, &tracked->counters, &block_samples);
    PG_EACH (samples, &block_samples)
        pg_stability_add(&tracked->address_stability, *samples, 0);
    pg_address_samples_deinit(&tracked->addresses);
    return NULL;
}

struct pg_error *pg_tracked_list_finish(struct pg_tracked_list *list, enum pg_context_kind kind)
{
    unsigned threads = list->threads;
    PG_TRY(pg_parallel(threads, list->count * threads, finish_unwinder, list));
    for (size_t i = 0; i < list->count; i++) {
        struct pg_tracked *tracked = list->items[i], *own = tracked->trial_of ? tracked->trial_of : tracked;
        for (unsigned j = 0; j < threads; j++) {
            if (tracked->by_thread[j].unwinder)
                pg_unwind_stats_add(&tracked->stats, pg_unwinder_stats(tracked->by_thread[j].unwinder));
            pg_unwind_stats_add(&tracked->stats, &tracked->by_thread[j].addresses.stats);
        }
        tracked->trial_failed = tracked->trial_of && !trial_passes(list, tracked);
        if (tracked->trial_failed)
            continue;
        if (tracked->trial_of)
            pg_unwind_stats_add(&own->stats, &tracked->stats);
        PG_TRY(merge_counters(tracked, threads, &own->counters));
        for (struct pg_thread_counts *counts = tracked->by_thread; counts < tracked->by_thread + threads; counts++) {
            pg_target_sums_merge(&own->loop_excess, &counts->loop_excess);
            pg_tally_take(&own->addresses.hits, &counts->addresses.samples.hits);
            pg_tally_take(&own->addresses.calls, &counts->addresses.samples.calls);
            pg_tally_take(&own->vtable_loads, &counts->addresses.vtable_loads);
        }
        own->counters.kind = kind;
    }
    return pg_parallel(threads, list->count, infer_counters, list);
}
