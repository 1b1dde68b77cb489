#include "unwind/unwinder.h"

#include "base/count.h"

#define KERNEL_SPACE (UINT64_C(1) << 63)

/* The part of an image that is the binary's text. */
struct window {
    uint64_t start, size;
    uint32_t first_pc;
};

struct pg_unwinder *pg_unwinder_create(struct pg_binary *binary, bool with_stacks, bool symbols_are_functions)
{
    struct pg_unwinder *unwinder = pg_alloc(1, sizeof *unwinder);
    unwinder->binary = binary;
    unwinder->stack_reader = (struct pg_stack_reader){.binary = binary, .symbols_are_functions = symbols_are_functions};
    pg_walker_init(&unwinder->walker, &binary->code, with_stacks);
    return unwinder;
}

void pg_unwinder_destroy(struct pg_unwinder *unwinder)
{
    if (!unwinder)
        return;
    pg_walker_deinit(&unwinder->walker);
    pg_stack_reader_deinit(&unwinder->stack_reader);
    pg_counters_deinit(&unwinder->counters);
    free(unwinder->frames.items);
    free(unwinder);
}

static struct window window_of(const struct pg_image *image, struct pg_text text)
{
    uint64_t origin = text.base + image->bias, before = origin - image->start, beyond = image->start - origin;
    if (beyond < text.size)
        return (struct window){image->start, PG_MIN(image->size, text.size - beyond), (uint32_t)beyond};
    return (struct window){origin, before < image->size ? PG_MIN(image->size - before, text.size) : 0, 0};
}

static inline uint32_t pc_in(struct window window, uint64_t address)
{
    uint64_t offset = address - window.start;
    return ((uint32_t)offset + window.first_pc) | -(uint32_t)(offset >= window.size);
}

static uint32_t pc_among(const struct pg_unwinder *unwinder, struct pg_placement placement, uint64_t address)
{
    const struct pg_image *image = pg_image_at(placement.images, placement.count, address);
    return image && image->binary == placement.number ? pg_text_pc(unwinder->binary->text, address - image->bias)
                                                      : PG_EXTERNAL;
}

/* Returns whether any branch touches the binary. */
static bool translate_branches(const struct pg_unwinder *unwinder, const struct pg_branch *branches, size_t count,
                               struct pg_placement placement, uint64_t *ret)
{
    uint64_t all = UINT64_MAX;
    if (placement.count == 1) {
        struct window window = window_of(placement.images, unwinder->binary->text);
        for (size_t i = 0; i < count; i++)
            all &= ret[i] = pg_pack(pc_in(window, branches[i].from), pc_in(window, branches[i].to));
    } else {
        for (size_t i = 0; i < count; i++)
            all &= ret[i] =
                pg_pack(pc_among(unwinder, placement, branches[i].from), pc_among(unwinder, placement, branches[i].to));
    }
    return all != UINT64_MAX;
}

static void translate_frames(struct pg_unwinder *unwinder, const struct pg_batch *batch, const struct pg_sample *sample,
                             struct pg_placement placement)
{
    const uint64_t *frames = batch->frames.items + sample->first_frame;
    pg_vec_reserve(&unwinder->frames, sample->frame_count);
    unwinder->frames.count = sample->frame_count;
    uint32_t *pcs = unwinder->frames.items;
    if (placement.count == 1 && !batch->frames_are_offsets) {
        struct window window = window_of(placement.images, unwinder->binary->text);
        for (size_t i = 0; i < sample->frame_count; i++)
            pcs[i] = pc_in(window, frames[i]);
        return;
    }
    for (size_t i = 0; i < sample->frame_count; i++)
        pcs[i] = batch->frames_are_offsets && frames[i] < KERNEL_SPACE
                     ? pg_binary_pc_of_offset(unwinder->binary, frames[i])
                     : pc_among(unwinder, placement, frames[i]);
}

struct pg_error *pg_unwinder_add(struct pg_unwinder *unwinder, const struct pg_batch *batch,
                                 const struct pg_sample *sample, struct pg_placement placement)
{
    struct pg_walker *walker = &unwinder->walker;
    struct pg_unwind_stats *stats = &unwinder->stats;
    uint64_t *branches = pg_walker_room(walker, sample->branch_count);
    if (!sample->repeats || !translate_branches(unwinder, batch->branches.items + sample->first_branch,
                                                sample->branch_count, placement, branches))
        return NULL;

    uint32_t callers = 0;
    if (batch->has_stacks && sample->frame_count) {
        translate_frames(unwinder, batch, sample, placement);
        /* An offset names no file, but the newest branch tells whose the leaf is. */
        if (batch->frames_are_offsets && (uint32_t)branches[0] == PG_EXTERNAL)
            unwinder->frames.items[0] = PG_EXTERNAL;
        uint32_t leaf = unwinder->frames.items[0];
        bool unsafe;
        PG_TRY(pg_stack_leaf_is_unsafe(&unwinder->stack_reader, leaf, &unsafe));
        if (unsafe) {
            pg_count_add(&stats->in_prolog, sample->repeats);
            return NULL;
        }
        if (walker->with_stacks)
            callers = pg_stack_callers(&unwinder->stack_reader, &unwinder->frames, batch->frames_are_offsets,
                                       &walker->stacks);
        if (walker->with_stacks && !callers && leaf != PG_EXTERNAL)
            pg_count_add(&stats->without_caller, sample->repeats);
    } else if (walker->with_stacks) {
        pg_count_add(&stats->without_stack, sample->repeats);
        return NULL;
    }
    pg_count_add(&stats->used, sample->repeats);
    pg_walker_add(walker, sample->branch_count, callers, sample->repeats);
    return NULL;
}

void pg_unwinder_finish(struct pg_unwinder *unwinder)
{
    pg_stack_reader_deinit(&unwinder->stack_reader);
    pg_walker_finish(&unwinder->walker, &unwinder->counters, &unwinder->stats.walk);
    pg_walker_deinit(&unwinder->walker);
}

static void merge_tally(struct pg_tally *to, const struct pg_tally *from, const uint32_t *contexts)
{
    pg_vec_reserve(&to->added, to->added.count + from->added.count);
    PG_EACH (entry, &from->added)
        pg_vec_push(&to->added, (struct pg_tally_entry){entry->span, contexts[entry->context]});
}

void pg_unwinder_merge(struct pg_unwinder *unwinder, struct pg_counters *counters)
{
    struct pg_counters *own = &unwinder->counters;
    if (!counters->branches.added.count) {
        pg_counters_deinit(counters);
        *counters = *own;
        *own = (struct pg_counters){0};
        return;
    }
    PG_AUTO_FREE uint32_t *contexts = pg_alloc(pg_trie_size(&own->contexts), sizeof *contexts);
    for (size_t i = 1; i < own->contexts.nodes.count; i++) {
        struct pg_trie_node node = own->contexts.nodes.items[i];
        contexts[i] = pg_trie_child(&counters->contexts, contexts[node.parent], node.label);
    }
    merge_tally(&counters->ranges, &own->ranges, contexts);
    merge_tally(&counters->branches, &own->branches, contexts);
    pg_counters_deinit(own);
}

void pg_unwind_stats_add(struct pg_unwind_stats *to, const struct pg_unwind_stats *from)
{
    pg_count_add(&to->used, from->used);
    pg_count_add(&to->in_prolog, from->in_prolog);
    pg_count_add(&to->without_stack, from->without_stack);
    pg_count_add(&to->without_caller, from->without_caller);
    pg_count_add(&to->walk.branches, from->walk.branches);
    pg_count_add(&to->walk.misplaced, from->walk.misplaced);
    pg_count_add(&to->walk.ranges, from->walk.ranges);
    pg_count_add(&to->walk.bogus_ranges, from->walk.bogus_ranges);
    pg_count_add(&to->walk.calls, from->walk.calls);
    pg_count_add(&to->walk.unmatched_calls, from->walk.unmatched_calls);
}
