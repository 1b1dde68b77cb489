/* Turns a look at what a thread is about to do into samples. */
#pragma once

#include "record/software/code_map.h"

struct pg_burst_window {
    uint32_t length;         /* in instructions */
    uint32_t burst_branches; /* from 2 to PG_BURST_BRANCHES */
};

/* Each worker has its own. */
struct pg_bursts {
    struct pg_emulator *emulator;
    bool stacks;
    struct pg_code_maps maps; /* for walking stacks */
    unsigned short seed[3];

    /* What the latest window gave. */
    PG_VEC(struct pg_burst) found;
    uint32_t instructions, branches; /* within the window */
    bool was_blocked;
};

/* `bursts` starts zeroed. Call pg_bursts_deinit even if this fails. */
struct pg_error *pg_bursts_init(struct pg_bursts *bursts, bool stacks, uint32_t seed);
void pg_bursts_deinit(struct pg_bursts *bursts);

/* Runs the emulator, which was started on the thread of `source`, through a window. Returns false if that needs a
 * register which the emulator was not given; the results then mean nothing. */
bool pg_bursts_take(struct pg_bursts *bursts, struct pg_record_source source, struct pg_burst_window window);
