/* Samples a service for as long as it is asked to, and adds the counts to a store.
 *
 * The watcher looks at /proc a few times a second to find the selected processes (selection.h). When the budget allows
 * (budget.h), it attaches one of the recorder's samplers to them for a slice (slice.h). The sampler's records are
 * counted as they come (feed.h), and the counts go to the store at the end of each interval.
 *
 * All that a sampler holds is released when its slice ends, and a slice lasts for about a minute at most. The next one
 * finds the processes, their threads, their CPUs and their mappings anew. That keeps the memory flat. Nothing is traced
 * or signalled, and the kernel removes the perf events when the watcher dies, so killing it harms no process. */
#pragma once

#include "base/warnings.h"
#include "store/tidy.h"
#include "watch/criteria.h"

/* The watcher borrows everything that these point to. */
struct pg_watch_options {
    const char *store;
    struct pg_store_limits limits;
    double every;    /* the seconds of an interval */
    double overhead; /* in percent of the service's CPU time */

    const struct pg_criteria *criteria; /* it has none if there is a command */
    const char *const *command;         /* ends in NULL; or NULL */

    /* These get what the user should know. A warning is not repeated within a day. */
    void (*note)(const char *text);
    void (*warn)(const pg_warnings *warnings);
};

struct pg_watch_result {
    uint64_t samples, intervals; /* that were stored; the intervals are those with samples */
    uint64_t cpu_time, cost;     /* of the service, and what it lost by the watcher's estimate, in nanoseconds */
    int status;                  /* the command's wait status; 0 without a command, or after SIGTERM */
};

/* Runs until a signal ends it or, with a command, until that and the processes that it left have ended. Signals go on
 * to a running command. Call it while the program has no other thread. It fails only before it has begun to watch, or
 * if the last interval cannot be stored. *ret starts zeroed. */
struct pg_error *pg_watch(const struct pg_watch_options *options, struct pg_watch_result *ret);
