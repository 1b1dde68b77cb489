/* What a recording is asked to do, and the figures that it ends with. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/warnings.h"
#include "record/convergence.h"

/* With the last, the recorder only runs the command and waits for it as it would while sampling. */
enum pg_sampler_kind { PG_SAMPLER_AUTO, PG_SAMPLER_HARDWARE, PG_SAMPLER_SOFTWARE, PG_SAMPLER_NONE };

/* The recorder borrows everything that these point to. */
struct pg_record_options {
    const char *output;

    /* The running processes to sample. If there are none, the command is sampled. If there are both, the command only
     * puts load on them, and the recording ends with it. */
    const pid_t *pids;
    size_t pid_count;
    const char *const *command; /* ends in NULL; NULL for no command */

    double delay;                               /* seconds to let pass before the first sample */
    double duration;                            /* seconds to sample for after that; 0 for no limit */
    struct pg_convergence_options until_stable; /* another limit, unless its goal is 0 */
    bool stacks;

    enum pg_sampler_kind sampler;
    uint64_t frequency; /* samples for each second of CPU time; 0 for the sampler's default */

    /* For the software sampler: the slowdown to stay within, in percent. 0 means the default, or with a frequency no
     * limit. */
    double overhead;
    bool without_agent; /* nothing is loaded into the command, so only the kernel's ticks sample it */

    /* For the hardware sampler. */
    const char *event; /* NULL for this CPU's taken branches */
    uint64_t period;   /* events from one sample to the next, in place of a frequency; 0 for the default */
};

struct pg_record_stats {
    uint64_t samples, lost;
    double recorder_seconds;  /* of CPU time */
    size_t counted_functions; /* only of a run that counts rare code */
    double agreement;         /* of the recording's halves, with `until_stable` */

    /* Only the software sampler knows these, and only if it has started. */
    bool has_program_time;
    double program_seconds, user_seconds; /* the program's CPU time, and the part of it in user mode */
    double lost_seconds;                  /* that its threads lost to the sampling */

    pg_warnings warnings; /* whoever asked for the figures releases these */
};
