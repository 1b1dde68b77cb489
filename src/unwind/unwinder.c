#include "unwind/unwinder.h"

#include "base/count.h"
#include "binary/dwarf/bodies.h"
#include "unwind/window.h"

struct pg_unwinder *pg_unwinder_create(struct pg_binary *binary, bool with_stacks, bool symbols_are_functions)
{
    struct pg_unwinder *unwinder = pg_alloc(1, sizeof *unwinder);
    unwinder->binary = binary;
    unwinder->stack_reader = (struct pg_stack_reader){.binary = binary, .symbols_are_functions = symbols_are_functions};
    pg_automaton_init(&unwinder->automaton, &binary->code, with_stacks);
    return unwinder;
}

void pg_unwinder_destroy(struct pg_unwinder *unwinder)
{
    if (!unwinder)
        return;
    pg_automaton_deinit(&unwinder->automaton);
    pg_stack_reader_deinit(&unwinder->stack_reader);
    pg_counters_deinit(&unwinder->counters);
    free(unwinder->frames.items);
    free(unwinder);
}

static uint32_t pc_among(const struct pg_unwinder *unwinder, struct pg_placement placement, uint64_t address)
{
    const struct pg_image *image = pg_image_at(placement.images, placement.count, address);
    return image && image->binary == placement.number ? pg_text_pc(unwinder->binary->text, address - image->bias)
                                                      : PG_EXTERNAL;
}

/* Returns whether any address is in the binary's text. */
static bool translate(const struct pg_unwinder *unwinder, struct pg_placement placement, const void *addresses,
                      size_t count, void *ret)
{
    if (placement.count == 1)
        return pg_window_translate(pg_window_of(placement.images, unwinder->binary->text), addresses, count, ret);
    bool inside = false;
    for (size_t i = 0; i < count; i++) {
        uint32_t pc = pc_among(unwinder, placement, ((const uint64_t *)addresses)[i]);
        memcpy((uint32_t *)ret + i, &pc, sizeof pc);
        inside |= pc != PG_EXTERNAL;
    }
    return inside;
}

static void translate_frames(struct pg_unwinder *unwinder, const struct pg_batch *batch, const struct pg_sample *sample,
                             struct pg_placement placement)
{
    const uint64_t *frames = batch->frames.items + sample->first_frame;
    pg_vec_reserve(&unwinder->frames, sample->frame_count);
    unwinder->frames.count = sample->frame_count;
    translate(unwinder, placement, frames, sample->frame_count, unwinder->frames.items);
    for (size_t i = 0; batch->frames_are_offsets && i < sample->frame_count; i++)
        if (frames[i] < PG_KERNEL_SPACE)
            unwinder->frames.items[i] = pg_binary_pc_of_offset(unwinder->binary, frames[i]);
}

static void note_first_times(struct pg_unwinder *unwinder, const struct pg_sample *sample, const uint64_t *branches)
{
    for (size_t i = 0; sample->time && i < sample->branch_count; i++) {
        uint32_t target = (uint32_t)(branches[i] >> 32);
        if (target != PG_EXTERNAL)
            pg_first_times_note(&unwinder->counters.first_times, target, sample->time);
    }
}

struct pg_error *pg_unwinder_add(struct pg_unwinder *unwinder, const struct pg_batch *batch,
                                 const struct pg_sample *sample, struct pg_placement placement)
{
    struct pg_automaton *automaton = &unwinder->automaton;
    struct pg_unwind_stats *stats = &unwinder->stats;
    uint64_t *branches = pg_automaton_room(automaton, sample->branch_count);
    if (!sample->repeats || !translate(unwinder, placement, batch->branches.items + sample->first_branch,
                                       2 * (size_t)sample->branch_count, branches))
        return NULL;

    uint32_t callers = 0;
    if (unwinder->for_gcc) {
        note_first_times(unwinder, sample, branches);
    } else if (batch->has_stacks && sample->frame_count) {
        translate_frames(unwinder, batch, sample, placement);
        /* An offset names no file, but the newest branch tells whose the leaf is. */
        if (batch->frames_are_offsets && branches[0] >> 32 == PG_EXTERNAL)
            unwinder->frames.items[0] = PG_EXTERNAL;
        uint32_t leaf = unwinder->frames.items[0];
        bool unsafe;
        PG_TRY(pg_stack_leaf_is_unsafe(&unwinder->stack_reader, leaf, &unsafe));
        if (unsafe) {
            pg_count_add(&stats->in_prolog, sample->repeats);
            return NULL;
        }
        if (automaton->with_stacks)
            callers = pg_stack_callers(&unwinder->stack_reader, &unwinder->frames, batch->frames_are_offsets,
                                       &automaton->stacks);
        if (automaton->with_stacks && !callers && leaf != PG_EXTERNAL)
            pg_count_add(&stats->without_caller, sample->repeats);
    } else if (automaton->with_stacks) {
        pg_count_add(&stats->without_stack, sample->repeats);
        return NULL;
    }
    pg_count_add(&stats->used, sample->repeats);
    pg_automaton_add(automaton, sample->branch_count, callers, sample->repeats);
    return NULL;
}

void pg_unwinder_read_ahead(struct pg_unwinder *unwinder, bool bodies)
{
    struct pg_debug *debug = unwinder->binary->debug;
    PG_EACH (pc, &unwinder->automaton.fresh) {
        struct pg_subprogram_range *subprogram;
        const struct pg_body *body;
        pg_error_destroy(bodies ? pg_body_at(debug, *pc, &body) : pg_debug_subprogram_at(debug, *pc, &subprogram));
    }
    unwinder->automaton.fresh.count = 0;
}

void pg_unwinder_finish(struct pg_unwinder *unwinder)
{
    pg_stack_reader_deinit(&unwinder->stack_reader);
    pg_automaton_finish(&unwinder->automaton, &unwinder->counters, &unwinder->stats.walk);
    pg_automaton_deinit(&unwinder->automaton);
}

static void merge_tally(struct pg_counter_set *to, const struct pg_counter_set *from, const uint32_t *contexts)
{
    pg_vec_reserve(&to->added, to->added.count + from->added.count);
    PG_EACH (entry, &from->added)
        pg_vec_push(&to->added, (struct pg_added_counter){entry->counter, contexts[entry->context]});
}

void pg_unwinder_merge(struct pg_unwinder *unwinder, struct pg_counters *counters)
{
    struct pg_counters *own = &unwinder->counters;
    pg_ledger_add(&counters->ledger, &own->ledger);
    if (!counters->branches.added.count) {
        own->ledger = counters->ledger;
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
    PG_EACH (first, &own->first_times.all)
        pg_first_times_note(&counters->first_times, (uint32_t)first->key, first->value);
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
