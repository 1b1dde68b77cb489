/* Recording taken branches to a perf.data file, with the processor's branch records or without them.
 *
 * A recorder takes over its process's signals and children from start to destruction. Use it from a program's only
 * thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

enum pg_sampler_kind { PG_SAMPLER_AUTO, PG_SAMPLER_HARDWARE, PG_SAMPLER_SOFTWARE };

struct pg_record_options {
    const char *output;
    const char *const *command; /* ends in NULL; NULL to attach to `pid` */
    pid_t pid;
    enum pg_sampler_kind sampler;
    const char *event;  /* NULL for this processor's taken branches */
    uint64_t frequency; /* 0 for the sampler's default */
    double duration;    /* in seconds; 0 for no limit */
    bool stacks;
};

struct pg_record_stats {
    uint64_t samples, lost;
    uint64_t unsampled_processors; /* that refused the hardware event, as the small cores of a hybrid do */
    uint64_t refusals;             /* times that a thread could not be traced */
    double recorder_seconds;       /* of CPU time */
    double program_seconds;        /* of CPU time; software only, like the next */
    double held_seconds;           /* that the program's threads stood still for us */
};

struct pg_recorder;

/* Does everything that can fail for a reason known beforehand. The command does not run yet. */
struct pg_error *pg_recorder_create(const struct pg_record_options *options, struct pg_recorder **ret);
void pg_recorder_destroy(struct pg_recorder *recorder);

/* Why the automatic choice fell on the software sampler, or NULL. */
const char *pg_recorder_fallback_reason(const struct pg_recorder *recorder);

/* The path of the command's or process's own executable. */
const char *pg_recorder_binary(const struct pg_recorder *recorder);

/* Records until the program or the duration ends, or a signal ends an attachment, and writes the file. */
struct pg_error *pg_recorder_run(struct pg_recorder *recorder, struct pg_record_stats *ret);

/* Waits for the command, and returns its wait status. 0 for an attachment. */
int pg_recorder_wait(struct pg_recorder *recorder);
