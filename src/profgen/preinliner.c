#include "profgen/preinliner.h"

#include "base/threads.h"
#include "profgen/call_order.h"
#include "profgen/promotion.h"
#include "profgen/sizes.h"

/* Calls as frequent as this share of all counts get the largest allowance. */
enum { HOTTEST_CUTOFF = 100000 };

struct candidate {
    struct pg_node *node;
    uint64_t count, guid;
    uint32_t size;
};

struct preinliner {
    const struct pg_preinliner_options *options;
    struct pg_profile *profile;
    struct pg_generator *generator;
    struct pg_summary *summary;
    pg_keyeds calls;
    struct pg_promoter promoter;
    struct pg_sizes sizes;
    uint64_t cold, hottest;
    PG_VEC(struct candidate) heap;
};

static bool less_urgent(const struct candidate *a, const struct candidate *b)
{
    if (!a->size != !b->size)
        return !b->size;
    if (a->count != b->count)
        return a->count < b->count;
    return a->size != b->size ? a->size > b->size : a->guid < b->guid;
}

static void sift_up(struct candidate *heap, size_t at, struct candidate candidate)
{
    for (; at && less_urgent(&heap[(at - 1) / 2], &candidate); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = candidate;
}

/* Sinks the gap to the bottom first, as libstdc++ does, since that decides between equal candidates. */
static struct candidate pop(struct preinliner *preinliner)
{
    struct candidate *heap = preinliner->heap.items, top = heap[0];
    size_t count = --preinliner->heap.count, gap = 0;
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

static void offer_callees(struct preinliner *preinliner, const struct pg_node *caller)
{
    pg_node_prefetch_children(caller);
    PG_EACH (child, &caller->children) {
        struct pg_node *node = child->node;
        if (!node->has_samples)
            continue;
        struct candidate candidate = {node, pg_call_count(preinliner->profile, node),
                                      pg_names_guid(&preinliner->profile->names, node->name),
                                      size_of(preinliner, node)};
        pg_vec_push(&preinliner->heap, candidate);
        sift_up(preinliner->heap.items, preinliner->heap.count - 1, candidate);
    }
}

static bool should_inline(const struct preinliner *preinliner, const struct candidate *candidate)
{
    const struct pg_preinliner_options *options = preinliner->options;
    bool was_inlined = candidate->node->attributes & PG_WAS_INLINED;
    if (options->replay)
        return was_inlined;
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

static void inline_into(struct preinliner *preinliner, const struct pg_node *base)
{
    const struct pg_preinliner_options *options = preinliner->options;
    uint32_t size = size_of(preinliner, base), limit = size * (uint32_t)options->growth_limit;
    limit = PG_MAX(PG_MIN(limit, (uint32_t)options->limit_max), (uint32_t)options->limit_min);
    preinliner->heap.count = 0;
    offer_callees(preinliner, base);
    while (preinliner->heap.count && size < limit) {
        struct candidate candidate = pop(preinliner);
        if (should_inline(preinliner, &candidate)) {
            candidate.node->attributes |= PG_STATE_INLINED | PG_SHOULD_BE_INLINED;
            size += candidate.size;
            offer_callees(preinliner, candidate.node);
        }
    }
}

static void keep_inlined(struct pg_node *node)
{
    PG_EACH (child, &node->children) {
        if (node->parent && !(child->node->attributes & PG_STATE_INLINED))
            pg_node_clear(child->node);
        child->node->attributes &= (uint16_t)~(PG_STATE_INLINED | PG_STATE_MERGED);
        keep_inlined(child->node);
    }
}

/* These only read the nodes, and none but the first touches a name. */
static struct pg_error *prepare(void *context, size_t task)
{
    struct preinliner *preinliner = context;
    if (task == 0 && preinliner->options->context_cost)
        pg_sizes_init(&preinliner->sizes, preinliner->generator);
    if (task == 1)
        pg_summary_of_sorted(preinliner->profile, 1, preinliner->summary);
    if (task == 2)
        pg_calls_sum(preinliner->profile, &preinliner->calls);
    if (task == 3)
        pg_promoter_init(&preinliner->promoter, preinliner->profile);
    return NULL;
}

static void preinliner_deinit(struct preinliner *preinliner)
{
    pg_promoter_deinit(&preinliner->promoter);
    pg_sizes_deinit(&preinliner->sizes);
    free(preinliner->calls.items);
    free(preinliner->heap.items);
}

struct pg_error *pg_preinline(struct pg_generator *generator, struct pg_summary *summary, uint64_t *contexts)
{
    struct pg_profile *profile = generator->profile;
    __attribute__((cleanup(preinliner_deinit))) struct preinliner preinliner = {
        .options = &generator->options->preinliner, .profile = profile, .generator = generator, .summary = summary};
    pg_profile_sort_top(profile);
    PG_TRY(pg_parallel(generator->options->threads, 4, prepare, &preinliner));
    *contexts = preinliner.promoter.contexts.count;
    preinliner.cold = pg_cold_threshold(generator->options, summary);
    preinliner.hottest = pg_summary_threshold(summary, HOTTEST_CUTOFF);

    PG_AUTO_FREE pg_u32s order = {0};
    pg_call_order(&profile->names, &preinliner.calls, preinliner.cold, preinliner.options->sort_cycles, &order);
    PG_EACH (name, &order) {
        const struct pg_node *base = pg_promote(&preinliner.promoter, *name);
        if (base)
            inline_into(&preinliner, base);
    }
    keep_inlined(&profile->root);
    profile->kind.preinlined = true;
    return NULL;
}
