/* The counts of all transitions in one binary, to which any number of threads may add at once.
 *
 * A hash of each transition picks one of several shards, each with a lock of its own. Threads bring hundreds of
 * transitions at a time, so they seldom take a lock, and wait for memory together. */
#pragma once

#include <pthread.h>

#include "unwind/rules.h"

/* A branch, with the states on both sides of it. The branch is as it was given, even if it leaves the binary or has an
 * end in the PLT. The code from its target up to `after.source` ran straight through; the branch and that range
 * together are what BOLT calls a trace. */
struct pg_transition {
    struct pg_unwind_state after; /* in the program's time; the walk came from here */
    struct pg_pc_branch branch;
    uint64_t count;
    struct pg_unwind_state before;
};

typedef PG_VEC(struct pg_transition) pg_transitions;

enum { PG_TRANSITION_SHARD_BITS = 6, PG_TRANSITION_SHARDS = 1 << PG_TRANSITION_SHARD_BITS };

struct pg_transition_shard {
    pthread_mutex_t lock;
    pg_transitions all;                /* each once, in no particular order */
    struct pg_transition_entry *index; /* a hash table */
    uint32_t mask;                     /* its size less one */
};

/* A zeroed struct is empty. On Linux, a mutex of zeros is PTHREAD_MUTEX_INITIALIZER. */
struct pg_transition_sums {
    struct pg_transition_shard shards[PG_TRANSITION_SHARDS];
};

void pg_transition_sums_add(struct pg_transition_sums *sums, const pg_transitions *transitions);

/* Leaves the shard empty. No thread may be adding to it. */
void pg_transition_shard_deinit(struct pg_transition_shard *shard);
void pg_transition_sums_deinit(struct pg_transition_sums *sums);
