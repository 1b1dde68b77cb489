/* Measures what a job costs, with all the processes that it starts. */
#pragma once

#include "os/job.h"

enum pg_metric {
    PG_METRIC_WALL,         /* seconds until the job's last process has ended */
    PG_METRIC_CPU,          /* seconds of user and system time */
    PG_METRIC_INSTRUCTIONS, /* instructions in user space */
    PG_METRIC_COUNT,
};

extern const char *const pg_metric_names[PG_METRIC_COUNT];

/* Set the first two members, and leave the rest zero. A meter measures one job. */
struct pg_meter {
    enum pg_metric metric;
    bool uses_cachegrind;

    PG_VEC(int) counters; /* a descriptor for each kind of core */

    char *directory; /* holds cachegrind's files */
    char *output_option, *log_option;
    pg_words argv;
};

/* Finds out whether instructions must be counted by cachegrind. It is an error if that is missing too. */
struct pg_error *pg_meter_choose_counter(bool *uses_cachegrind);

/* Changes a supervised job that has not started, so that it can be measured. */
struct pg_error *pg_meter_attach(struct pg_meter *meter, struct pg_job *job);

/* The cost of the job, which has ended. It is above zero. */
struct pg_error *pg_meter_read(const struct pg_meter *meter, const struct pg_job *job, double *ret);

void pg_meter_deinit(struct pg_meter *meter);

/* Reads the total from the text of one of cachegrind's output files. */
bool pg_cachegrind_total(struct pg_str text, uint64_t *ret);
