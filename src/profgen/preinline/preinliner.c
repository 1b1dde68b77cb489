#include "profgen/preinline/preinliner.h"

#include "base/phases.h"
#include "profgen/parts.h"
#include "profgen/preinline/call_order.h"
#include "profgen/preinline/promotion.h"
#include "profgen/preinline/schedule.h"
#include "profgen/preinline/sizes.h"

enum { FUNCTIONS_PER_TASK = 64 };

/* Calls as frequent as this share of all counts get the largest allowance. */
enum { HOTTEST_CUTOFF = 100000 };

struct inline_candidate {
    struct pg_node *node;
    uint64_t count, guid;
    uint32_t size;
};

typedef PG_VEC(struct inline_candidate) candidate_heap;

struct preinline_worker {
    PG_OWN_CACHE_LINES;
    candidate_heap heap;
    struct pg_promoter promoter;
};

struct preinliner {
    const struct pg_preinliner_options *options;
    struct pg_profile *profile;
    const struct pg_context_list *list;
    const struct pg_context_survey *survey;
    uint64_t cold, hottest;
    struct pg_sizes sizes;
    struct pg_profile_parts parts;
    struct pg_node **bases; /* by name */
    PG_VEC(struct preinline_worker) workers;
};

static bool less_urgent(const struct inline_candidate *a, const struct inline_candidate *b)
{
    if (!a->size != !b->size)
        return !b->size;
    if (a->count != b->count)
        return a->count < b->count;
    return a->size != b->size ? a->size > b->size : a->guid < b->guid;
}

static void sift_up(struct inline_candidate *heap, size_t at, struct inline_candidate candidate)
{
    for (; at && less_urgent(&heap[(at - 1) / 2], &candidate); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = candidate;
}

/* Sinks the gap to the bottom first, as libstdc++ does, since that decides between equal candidates. */
static struct inline_candidate pop(candidate_heap *candidates)
{
    struct inline_candidate *heap = candidates->items, top = heap[0];
    size_t count = --candidates->count, gap = 0;
    for (size_t child; (child = 2 * gap + 1) < count; gap = child) {
        child += child + 1 < count && !less_urgent(&heap[child + 1], &heap[child]);
        heap[gap] = heap[child];
    }
    sift_up(heap, gap, heap[count]);
    return top;
}

static uint32_t size_of(const struct preinliner *preinliner, const struct pg_node *node)
{
    return preinliner->options->context_cost ? pg_sizes_of(&preinliner->sizes, node) : node->lines.count;
}

static void offer_callees(const struct preinliner *preinliner, candidate_heap *heap, const struct pg_node *caller)
{
    pg_node_prefetch_children(caller);
    PG_EACH (child, &caller->children) {
        struct pg_node *node = child->node;
        if (!node->has_samples)
            continue;
        struct inline_candidate candidate = {node, pg_call_count(preinliner->profile, node),
                                             pg_names_guid(&preinliner->profile->names, node->name),
                                             size_of(preinliner, node)};
        pg_vec_push(heap, candidate);
        sift_up(heap->items, heap->count - 1, candidate);
    }
}

static bool should_inline(const struct preinliner *preinliner, const struct inline_candidate *candidate)
{
    const struct pg_preinliner_options *options = preinliner->options;
    bool was_inlined = candidate->node->attributes & PG_WAS_INLINED;
    if (options->replay)
        return was_inlined;
    if (options->max_callee_size && candidate->size > options->max_callee_size && !was_inlined)
        return false;
    uint32_t threshold = (uint32_t)options->cold_threshold;
    if (candidate->count > preinliner->cold) {
        double cold = (double)preinliner->cold, span = (double)preinliner->hottest - cold;
        double hotness = span == 0 ? 1 : PG_MIN(((double)candidate->count - cold) / span, 1);
        double allowance = (double)(int32_t)options->hot_threshold * hotness * 100 + threshold + 1;

        /* These wrap at 32 bits, as llvm-profgen's do. */
        threshold = allowance > -0x1p63 ? (uint32_t)(int64_t)allowance : 0;
        threshold *= was_inlined ? (uint32_t)options->multiplier : 1;
    }
    return candidate->size < threshold;
}

static void inline_into(const struct preinliner *preinliner, candidate_heap *heap, const struct pg_node *base)
{
    const struct pg_preinliner_options *options = preinliner->options;
    uint32_t size = size_of(preinliner, base), limit = size * (uint32_t)options->growth_limit;
    limit = PG_MAX(PG_MIN(limit, (uint32_t)options->limit_max), (uint32_t)options->limit_min);
    heap->count = 0;
    if (size < limit)
        offer_callees(preinliner, heap, base);
    while (heap->count && size < limit) {
        struct inline_candidate candidate = pop(heap);
        if (should_inline(preinliner, &candidate)) {
            candidate.node->attributes |= PG_STATE_INLINED | PG_SHOULD_BE_INLINED;
            size += candidate.size;
            offer_callees(preinliner, heap, candidate.node);
        }
    }
}

static void visit_function(void *context, unsigned worker, uint32_t name)
{
    const struct preinliner *preinliner = context;
    struct preinline_worker *own = &preinliner->workers.items[worker];
    struct pg_node *base = preinliner->bases[name] =
        pg_promote(preinliner->profile, &own->promoter, preinliner->list, preinliner->survey, name);
    if (base && base->has_samples)
        inline_into(preinliner, &own->heap, base);
}

static void keep_inlined(struct pg_node *node, struct pg_count_changes *changes)
{
    if (node->attributes & PG_STATE_RETIRED)
        pg_count_add(&changes->repeated, pg_node_line_sum(node));
    node->attributes &= (uint16_t)~(PG_STATE_INLINED | PG_STATE_MERGED | PG_STATE_RETIRED);
    pg_remove_placeholders(node);
    pg_node_prefetch_children(node);
    PG_EACH (child, &node->children) {
        if (!(child->node->attributes & PG_STATE_INLINED)) {
            pg_retire_node(child->node, changes);
            pg_node_clear(child->node);
        }
        keep_inlined(child->node, changes);
    }
}

static void keep_inlined_in_slice(void *context, unsigned worker, size_t first, size_t end)
{
    const struct preinliner *preinliner = context;
    for (size_t i = first; i < end; i++)
        keep_inlined(preinliner->profile->root.children.items[i].node,
                     &preinliner->workers.items[worker].promoter.changes);
}

/* A function without samples has nothing to promote, so it needs no visit. */
static void order_functions(const struct preinliner *preinliner, unsigned threads, pg_u32s *ret)
{
    pg_call_order(&preinliner->profile->names, pg_counters_in(&preinliner->survey->calls, 0), preinliner->cold,
                  preinliner->options->sort_cycles, threads, ret);
    PG_KEEP_IF(name, ret, pg_group_of(&preinliner->survey->by_name, *name).count);
}

static void preinliner_deinit(struct preinliner *preinliner)
{
    pg_sizes_deinit(&preinliner->sizes);
    pg_profile_parts_deinit(&preinliner->parts);
    free((void *)preinliner->bases);
    PG_EACH (worker, &preinliner->workers)
        free(worker->heap.items);
    free(preinliner->workers.items);
}

struct pg_count_changes pg_preinline(struct pg_profile *profile, const struct pg_context_list *list,
                                     const struct pg_context_survey *survey, const struct pg_symbolizer *symbolizer,
                                     const struct pg_generate_options *options)
{
    PG_CLEANUP(preinliner_deinit) struct preinliner preinliner = {
        .options = &options->preinliner,
        .profile = profile,
        .list = list,
        .survey = survey,
        .cold = pg_cold_threshold(options, &survey->summary),
        .hottest = pg_summary_threshold(&survey->summary, HOTTEST_CUTOFF)};
    unsigned threads = options->threads;
    size_t name_count = profile->names.all.count;
    pg_phase("measure_sizes");
    pg_profile_parts_init(&preinliner.parts, profile, threads);
    if (options->preinliner.context_cost)
        pg_sizes_init(&preinliner.sizes, symbolizer, profile, survey, threads);

    pg_phase("order_functions");
    PG_AUTO_FREE pg_u32s order = {0};
    order_functions(&preinliner, threads, &order);

    pg_phase("preinline");
    preinliner.bases = (struct pg_node **)pg_alloc(name_count, sizeof *preinliner.bases);
    pg_vec_extend(&preinliner.workers, threads);
    for (unsigned i = 0; i < threads; i++)
        preinliner.workers.items[i].promoter.part = pg_profile_part(&preinliner.parts, i);
    pg_visit_functions(list, &order, name_count, threads, visit_function, &preinliner);
    pg_profile_attach_top(profile, preinliner.bases, name_count);
    pg_profile_sort_top(profile);
    profile->kind.preinlined = true;
    pg_for_slices(threads, profile->root.children.count, FUNCTIONS_PER_TASK, keep_inlined_in_slice, &preinliner);
    struct pg_count_changes changes = {0};
    PG_EACH (worker, &preinliner.workers) {
        pg_count_add(&changes.dropped, worker->promoter.changes.dropped);
        pg_count_add(&changes.repeated, worker->promoter.changes.repeated);
    }
    return changes;
}
