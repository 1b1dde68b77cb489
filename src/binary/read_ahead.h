/* An extra thread that does the work on a binary which no sample can change, while the caller reads a recording. Each
 * piece of that work is done once, by whichever thread needs it first, and keeps its error for those that need it. */
#pragma once

#include "binary/dwarf/debug.h"
#include "binary/probes/survey.h"

/* Set the first two members, and zero the rest. */
struct pg_read_ahead {
    struct pg_debug *debug;
    struct pg_probe_survey *probes;
    pthread_t thread;
    bool is_running;
};

/* Does nothing for a binary with little debug information. */
void pg_read_ahead_start(struct pg_read_ahead *ahead);

/* Returns when the thread has ended. */
void pg_read_ahead_stop(struct pg_read_ahead *ahead);
