/* Watches the records of a recording while it grows, and tells when more samples would no longer change its profile.
 *
 * Each time the samples have grown by a fifth, it compares their earlier half with their later half: how often each
 * branch was taken, as a share of the half's branches. Halves in time must agree, and not only random ones, so that a
 * program's start-up does not pass for its steady state.
 *
 * The samples of one window of the software sampler have the same time and resemble one another, so they count as one.
 */
#pragma once

#include "perf/data/format.h"

struct pg_convergence_options {
    double goal; /* the share of their counts that the halves must have in common */

    /* The branches into these files are not judged, unless there are hardly any others. */
    bool (*is_system_file)(struct pg_str path);
};

struct pg_convergence;

struct pg_convergence *pg_convergence_create(struct pg_convergence_options options);

/* Accepts NULL. */
void pg_convergence_destroy(struct pg_convergence *convergence);

/* Describes the samples. Call it once, before the first sample. */
void pg_convergence_set_event(struct pg_convergence *convergence, const struct perf_event_attr *attr);

/* Calls may not overlap. */
void pg_convergence_observe(struct pg_convergence *convergence, const struct pg_data_record *record);

/* The agreement at the latest comparison, or 0 before the first. Once it has reached the goal, it stays. Any thread may
 * ask at any time. */
double pg_convergence_agreement(const struct pg_convergence *convergence);
