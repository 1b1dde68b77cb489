#include "unwind/unwinder.h"

#include "base/assert.h"
#include "base/count.h"
#include "base/lock.h"
#include "binary/leaves.h"
#include "unwind/automaton.h"
#include "unwind/exceptions.h"
#include "unwind/stacks.h"

/* In slots of 32 bytes. The automatons of a binary divide a budget among their own tables, but each has no less than
 * the least. If those tables are small, they get a shared one too. */
enum { TABLE_BUDGET = 1 << 20, LEAST_TABLE = 1 << 14, SMALL_TABLE = 1 << 18, SHARED_TABLE_BITS = 19 };

/* The caches have a slot for so many bytes of code, up to a limit. */
enum { CODE_PER_KNOWN_STACK = 2, CODE_PER_KNOWN_LEAF = 16, MOST_KNOWN = 1 << 18 };

struct pg_unwinding {
    const struct pg_binary *binary;
    struct pg_unwinder_options options;
    unsigned threads;
    struct pg_shared_cache known_stacks;
    struct pg_context_trie stacks;
    struct pg_automaton_commons commons;

    pthread_mutex_t lock;                 /* guards the rest */
    struct pg_shared_cache unsafe_leaves; /* by pc; it is made for the first sample with frames */
    uint64_t samples, ranges, ranges_in_exceptions;
    struct pg_counters counters;
    struct pg_walk_stats stats;
};

/* A sample waits for its group to fill, while the memory that it needs is fetched. */
struct queued_sample {
    uint64_t repeats, weight;
    size_t first_branch, branch_count;
    size_t removed_branches;         /* those of its visits to the kernel */
    size_t first_frame, frame_count; /* it has none if its frames do not matter */
    bool frames_were_offsets;
    struct pg_stack_fingerprint fingerprint;
};

struct pg_unwinder {
    struct pg_unwinding *shared;
    const struct pg_binary *binary;
    struct pg_unwinder_options options;
    struct pg_automaton automaton;
    struct pg_stack_reader stack_reader;
    struct pg_shared_cache unsafe_leaves; /* borrowed */

    struct queued_sample queue[PG_WALKS_AT_ONCE];
    size_t queued;
    PG_VEC(struct pg_pc_branch) branches; /* of the queue */
    pg_u32s frames;
    pg_u64s stripped_frames;

    bool removes_exceptions;
    PG_VEC(struct pg_branch) uninterrupted; /* the branches of one sample */
    uint64_t ranges_in_exceptions;

    struct pg_unwind_stats stats;
    struct pg_first_times first_times;
    struct pg_tally mispredictions;
};

static void release_working_memory(struct pg_unwinding *unwinding)
{
    pg_shared_cache_deinit(&unwinding->known_stacks);
    pg_shared_cache_deinit(&unwinding->unsafe_leaves);
    pg_context_trie_deinit(&unwinding->stacks);
    pg_automaton_commons_deinit(&unwinding->commons);
}

void pg_unwinding_destroy(struct pg_unwinding *unwinding)
{
    if (!unwinding)
        return;
    release_working_memory(unwinding);
    pg_counters_deinit(&unwinding->counters);
    free(unwinding);
}

PG_DEFINE_POINTER_CLEANUP(struct pg_unwinding, pg_unwinding_destroy)

struct pg_unwinding *pg_unwinding_create(const struct pg_binary *binary, struct pg_unwinder_options options,
                                         unsigned threads)
{
    PG_ASSERT(!((options.keep_first_times || options.layout) && options.with_stacks));
    PG_CLEANUP(pg_unwinding_destroy_variable) struct pg_unwinding *unfinished = pg_alloc(1, sizeof *unfinished);
    struct pg_unwinding *unwinding = unfinished;
    unwinding->binary = binary;
    unwinding->options = options;
    unwinding->threads = threads;
    if (options.with_stacks)
        pg_shared_cache_init(&unwinding->known_stacks, PG_MIN(binary->text.size / CODE_PER_KNOWN_STACK, MOST_KNOWN));
    unwinding->commons.max_capacity = PG_MAX(TABLE_BUDGET / threads, LEAST_TABLE);
    unwinding->commons.shared_bits = unwinding->commons.max_capacity < SMALL_TABLE ? SHARED_TABLE_BITS : 0;
    unfinished = NULL;
    return unwinding;
}

static struct pg_context_trie *stacks_of(struct pg_unwinding *unwinding)
{
    return unwinding->options.with_stacks ? &unwinding->stacks : NULL;
}

void pg_unwinding_finish(struct pg_unwinding *unwinding)
{
    pg_shared_cache_deinit(&unwinding->known_stacks); /* before the counters take their memory */
    pg_automaton_commons_finish(&unwinding->commons, unwinding->threads);
    struct pg_walked walked = {&unwinding->binary->code, stacks_of(unwinding), &unwinding->commons.sums,
                               unwinding->samples, unwinding->ranges};
    pg_count_transitions(walked, unwinding->options.layout == PG_LAYOUT_FROM_TRACES, unwinding->threads,
                         &unwinding->counters, &unwinding->stats);
    pg_count_add(&unwinding->counters.ledger.read, unwinding->ranges_in_exceptions);
    pg_ledger_drop(&unwinding->counters.ledger, PG_DROP_RANGE_OUTSIDE_BINARY, unwinding->ranges_in_exceptions);
    release_working_memory(unwinding);
}

struct pg_counters *pg_unwinding_counters(struct pg_unwinding *unwinding)
{
    return &unwinding->counters;
}

const struct pg_walk_stats *pg_unwinding_stats(const struct pg_unwinding *unwinding)
{
    return &unwinding->stats;
}

void pg_unwinder_destroy(struct pg_unwinder *unwinder)
{
    if (!unwinder)
        return;
    pg_automaton_deinit(&unwinder->automaton);
    pg_first_times_deinit(&unwinder->first_times);
    pg_tally_deinit(&unwinder->mispredictions);
    free(unwinder->branches.items);
    free(unwinder->frames.items);
    free(unwinder->stripped_frames.items);
    free(unwinder->uninterrupted.items);
    free(unwinder);
}

PG_DEFINE_POINTER_CLEANUP(struct pg_unwinder, pg_unwinder_destroy)

struct pg_unwinder *pg_unwinder_create(struct pg_unwinding *unwinding)
{
    PG_CLEANUP(pg_unwinder_destroy_variable) struct pg_unwinder *unfinished = pg_alloc(1, sizeof *unfinished);
    struct pg_unwinder *unwinder = unfinished;
    const struct pg_code *code = &unwinding->binary->code;
    struct pg_unwinder_options options = unwinder->options = unwinding->options;
    unwinder->shared = unwinding;
    unwinder->binary = unwinding->binary;
    unwinder->removes_exceptions = (code->arch->joins_around_exceptions || options.layout) && !options.in_kernel;
    unwinder->stack_reader = (struct pg_stack_reader){code, &unwinder->automaton.rules.stacks, unwinding->known_stacks};
    pg_automaton_init(&unwinder->automaton, pg_unwind_rules_for(code, stacks_of(unwinding)), &unwinding->commons);
    unfinished = NULL;
    return unwinder;
}

static struct pg_shared_cache borrow_unsafe_leaves(struct pg_unwinding *unwinding)
{
    PG_HOLD_LOCK(&unwinding->lock);
    if (!unwinding->unsafe_leaves.slots)
        pg_shared_cache_init(&unwinding->unsafe_leaves,
                             PG_MIN(unwinding->binary->text.size / CODE_PER_KNOWN_LEAF, MOST_KNOWN));
    return unwinding->unsafe_leaves;
}

static struct pg_sampled_frames frames_of(const struct pg_unwinder *unwinder, const struct queued_sample *queued)
{
    return (struct pg_sampled_frames){unwinder->frames.items + queued->first_frame, queued->frame_count,
                                      queued->frames_were_offsets};
}

static void queue_frames(struct pg_unwinder *unwinder, const struct pg_batch *batch, const struct pg_sample *sample,
                         const struct pg_placement *placement, struct queued_sample *queued)
{
    const uint64_t *frames = batch->frames.items + sample->first_frame;
    size_t count = sample->frame_count;
    for (; unwinder->removes_exceptions && count > 1 && *frames >= PG_KERNEL_SPACE; count--)
        frames++;
    count = unwinder->options.with_stacks ? count : 1;
    frames =
        pg_placement_strip_frames(placement, unwinder->binary->code.arch, frames, count, &unwinder->stripped_frames);
    queued->first_frame = unwinder->frames.count;
    queued->frame_count = count;
    queued->frames_were_offsets = batch->frames_are_offsets;
    pg_vec_reserve(&unwinder->frames, unwinder->frames.count + count);
    uint32_t *pcs = unwinder->frames.items + unwinder->frames.count;
    unwinder->frames.count += count;

    pg_placement_translate(placement, unwinder->binary->text, frames, count, pcs);
    if (batch->frames_are_offsets) {
        for (size_t i = 0; i < count; i++)
            if (frames[i] < PG_KERNEL_SPACE)
                pcs[i] = pg_binary_pc_of_offset(unwinder->binary, frames[i]);
        /* An offset names no file, but the newest branch tells whose the leaf is. */
        if (unwinder->branches.items[queued->first_branch].to == PG_EXTERNAL)
            pcs[0] = PG_EXTERNAL;
    }
    if (!unwinder->unsafe_leaves.slots)
        unwinder->unsafe_leaves = borrow_unsafe_leaves(unwinder->shared);
    pg_shared_cache_prefetch(&unwinder->unsafe_leaves, pcs[0]);
    struct pg_sampled_frames translated = frames_of(unwinder, queued);
    if (unwinder->options.with_stacks)
        queued->fingerprint = pg_stack_fingerprint(&unwinder->stack_reader, &translated);
}

static struct pg_error *check_leaf(struct pg_unwinder *unwinder, uint32_t pc, bool *ret_unsafe)
{
    uint32_t known;
    if (pg_shared_cache_get(&unwinder->unsafe_leaves, pc, 0, &known)) {
        *ret_unsafe = known;
        return NULL;
    }
    PG_TRY(pg_leaf_is_unsafe(unwinder->binary, pc, unwinder->options.symbols_are_functions, ret_unsafe));
    pg_shared_cache_put(&unwinder->unsafe_leaves, pc, 0, *ret_unsafe);
    return NULL;
}

struct pg_error *pg_unwinder_flush(struct pg_unwinder *unwinder)
{
    struct pg_unwind_stats *stats = &unwinder->stats;
    struct pg_sample_walk walks[PG_WALKS_AT_ONCE];
    size_t count = 0, queued_count = unwinder->queued;
    pg_vec_push(&unwinder->branches, (struct pg_pc_branch){0}); /* the automaton looks one branch ahead */
    unwinder->queued = unwinder->branches.count = unwinder->frames.count = 0;

    for (const struct queued_sample *queued = unwinder->queue; queued < unwinder->queue + queued_count; queued++) {
        uint32_t stack = 0;
        if (queued->frame_count) {
            struct pg_sampled_frames frames = frames_of(unwinder, queued);
            bool is_unsafe;
            PG_TRY(check_leaf(unwinder, frames.pcs[0], &is_unsafe));
            if (is_unsafe) {
                pg_count_add(&stats->in_prolog, queued->repeats);
                continue;
            }
            if (unwinder->options.with_stacks)
                stack = pg_stack_read(&unwinder->stack_reader, &frames, queued->fingerprint);
            if (unwinder->options.with_stacks && !stack && frames.pcs[0] != PG_EXTERNAL)
                pg_count_add(&stats->without_caller, queued->repeats);
        }
        pg_count_add(&stats->used, queued->repeats);
        if (queued->removed_branches)
            pg_count_add(&unwinder->ranges_in_exceptions, pg_count_times(queued->removed_branches, queued->weight));
        walks[count++] = (struct pg_sample_walk){unwinder->branches.items + queued->first_branch, queued->branch_count,
                                                 stack, queued->weight};
    }
    if (count)
        pg_automaton_walk(&unwinder->automaton, walks, count);
    return NULL;
}

static void note_first_times(struct pg_unwinder *unwinder, const struct pg_pc_branch *branches, size_t count,
                             uint64_t time)
{
    for (size_t i = 0; time && i < count; i++)
        if (branches[i].to != PG_EXTERNAL)
            pg_first_times_note(&unwinder->first_times, branches[i].to, time);
}

static void count_mispredictions(struct pg_unwinder *unwinder, const struct pg_batch *batch,
                                 const struct pg_sample *sample, uint64_t weight, const struct pg_placement *placement)
{
    const char *at = batch->predictions + sample->first_branch, *end = at + sample->branch_count;
    for (; (at = memchr(at, PG_MISPREDICTED, (size_t)(end - at))); at++) {
        const struct pg_branch *recorded = &batch->branches.items[at - batch->predictions];
        struct pg_pc_branch branch;
        if (pg_placement_translate(placement, unwinder->binary->text, recorded, 2, &branch) &&
            !(unwinder->removes_exceptions && pg_is_exception(*recorded)))
            pg_tally_add(&unwinder->mispredictions, pg_trace_of_branch(&unwinder->binary->code, branch), weight);
    }
}

struct pg_error *pg_unwinder_add(struct pg_unwinder *unwinder, const struct pg_batch *batch,
                                 const struct pg_sample *sample, uint64_t weight, const struct pg_placement *placement,
                                 bool *ret_taken)
{
    const struct pg_branch *recorded = batch->branches.items + sample->first_branch;
    size_t first_branch = unwinder->branches.count, count = sample->branch_count;
    if (unwinder->removes_exceptions && pg_has_exception(recorded, count)) {
        pg_vec_reserve(&unwinder->uninterrupted, count);
        count = unwinder->options.layout ? pg_exceptions_remove_all(recorded, count, unwinder->uninterrupted.items)
                                         : pg_exceptions_remove(recorded, count, unwinder->uninterrupted.items);
        recorded = unwinder->uninterrupted.items;
    }
    pg_vec_reserve(&unwinder->branches, first_branch + count);
    struct pg_pc_branch *branches = unwinder->branches.items + first_branch;
    *ret_taken =
        sample->repeats && pg_placement_translate(placement, unwinder->binary->text, recorded, 2 * count, branches);
    if (!*ret_taken)
        return NULL;

    struct queued_sample *queued = &unwinder->queue[unwinder->queued];
    *queued = (struct queued_sample){.repeats = sample->repeats,
                                     .weight = weight,
                                     .first_branch = first_branch,
                                     .branch_count = count,
                                     .removed_branches = sample->branch_count - count};
    if (unwinder->options.keep_first_times) {
        note_first_times(unwinder, branches, count, sample->time);
    } else if (unwinder->options.layout) {
        if (unwinder->options.layout == PG_LAYOUT_FROM_TRACES)
            count_mispredictions(unwinder, batch, sample, weight, placement);
    } else if (batch->has_stacks && sample->frame_count) {
        queue_frames(unwinder, batch, sample, placement, queued);
    } else if (unwinder->options.with_stacks) {
        pg_count_add(&unwinder->stats.without_stack, sample->repeats);
        return NULL;
    }
    unwinder->branches.count += count;
    return ++unwinder->queued == PG_WALKS_AT_ONCE ? pg_unwinder_flush(unwinder) : NULL;
}

struct pg_error *pg_unwinder_finish(struct pg_unwinder *unwinder)
{
    PG_TRY(pg_unwinder_flush(unwinder));
    pg_automaton_finish(&unwinder->automaton);

    struct pg_unwinding *shared = unwinder->shared;
    PG_HOLD_LOCK(&shared->lock);
    pg_count_add(&shared->samples, unwinder->automaton.samples);
    pg_count_add(&shared->ranges, unwinder->automaton.ranges);
    pg_count_add(&shared->ranges_in_exceptions, unwinder->ranges_in_exceptions);
    pg_tally_take(&shared->counters.mispredictions, &unwinder->mispredictions);
    pg_first_times_merge(&shared->counters.first_times, &unwinder->first_times);
    return NULL;
}

const struct pg_unwind_stats *pg_unwinder_stats(const struct pg_unwinder *unwinder)
{
    return &unwinder->stats;
}

void pg_unwind_stats_add(struct pg_unwind_stats *to, const struct pg_unwind_stats *from)
{
    pg_count_add(&to->used, from->used);
    pg_count_add(&to->in_prolog, from->in_prolog);
    pg_count_add(&to->without_stack, from->without_stack);
    pg_count_add(&to->without_caller, from->without_caller);
    pg_walk_stats_add(&to->walk, &from->walk);
}
