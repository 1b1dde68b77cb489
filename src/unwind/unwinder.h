/* The virtual unwinder: turns the samples of one binary into counters.
 *
 * A sample's addresses become pcs (window.h), its frames become a stack (stacks.h), and its branches are undone one by
 * one (rules.h) by an automaton (automaton.h), whose transitions become the counters at the end (transitions.h).
 *
 * Each thread has an unwinder, whose memory is limited. All that grows with the program is in the unwinding, which the
 * unwinders of a binary share. */
#pragma once

#include "unwind/placement.h"
#include "unwind/transitions.h"

/* Numbers of samples that touch the binary, with their repeats. */
struct pg_unwind_stats {
    uint64_t used;
    uint64_t in_prolog;      /* dropped, because the leaf is where a call stack cannot be trusted */
    uint64_t without_stack;  /* dropped, because contexts are wanted and the sample has no frames */
    uint64_t without_caller; /* used, but the stack ends at the binary's own leaf */
    struct pg_walk_stats walk;
};

void pg_unwind_stats_add(struct pg_unwind_stats *to, const struct pg_unwind_stats *from);

struct pg_unwinder_options {
    bool with_stacks;           /* count by context; otherwise frames only serve to drop samples with unsafe leaves */
    bool symbols_are_functions; /* as for pg_leaf_is_unsafe */
    bool in_kernel;             /* the binary is the kernel or one of its modules */
    bool keep_first_times; /* note when each function was first sampled, and ignore frames; excludes `with_stacks` */
    enum pg_layout_use layout; /* unless that is none, frames are not looked at either */
};

struct pg_unwinding;

/* The binary must outlive the unwinding. `threads` is the number of unwinders that it may come to have. */
struct pg_unwinding *pg_unwinding_create(const struct pg_binary *binary, struct pg_unwinder_options options,
                                         unsigned threads);

/* Accepts NULL. */
void pg_unwinding_destroy(struct pg_unwinding *unwinding);

/* Call it once, after all its unwinders have finished. It releases the working memory. */
void pg_unwinding_finish(struct pg_unwinding *unwinding);

/* The results of a finished unwinding, which owns them. The counters are not summed, and their contents may be taken.
 */
struct pg_counters *pg_unwinding_counters(struct pg_unwinding *unwinding);
const struct pg_walk_stats *pg_unwinding_stats(const struct pg_unwinding *unwinding);

/* One thread at a time may use an unwinder. */
struct pg_unwinder;

/* The unwinding must outlive the unwinder. */
struct pg_unwinder *pg_unwinder_create(struct pg_unwinding *unwinding);

/* Accepts NULL. */
void pg_unwinder_destroy(struct pg_unwinder *unwinder);

/* Takes a sample, unless none of its branches touches the binary, and adds `weight` to each of its counters. It keeps
 * no pointer to its arguments. Samples are counted in groups, so an error, which comes from reading debug information,
 * may be that of an earlier sample. */
struct pg_error *pg_unwinder_add(struct pg_unwinder *unwinder, const struct pg_batch *batch,
                                 const struct pg_sample *sample, uint64_t weight, const struct pg_placement *placement,
                                 bool *ret_taken);

/* Counts the samples that wait for their group to fill, so that the stats have every sample so far. */
struct pg_error *pg_unwinder_flush(struct pg_unwinder *unwinder);

/* Hands what remains to the unwinding, and releases the working memory. Call it once, after the last sample. */
struct pg_error *pg_unwinder_finish(struct pg_unwinder *unwinder);

/* The stats of the samples that have been counted. Those of the walk are the unwinding's, and are zero here. */
const struct pg_unwind_stats *pg_unwinder_stats(const struct pg_unwinder *unwinder);
