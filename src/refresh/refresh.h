/* Rewrites an old profile so that it fits a new build, without a new recording. match.h explains how.
 *
 *     PG_CLEANUP(pg_target_build_deinit) pg_target_build target = {0};
 *     PG_TRY(pg_target_build_open(&target, paths, count, NULL));
 *     PG_CLEANUP(pg_refresh_report_deinit) struct pg_refresh_report report = {0};
 *     PG_TRY(pg_refresh(&profile, &target, threads, &report));
 *
 * One target serves any number of profiles. A profile keeps its kind, and for GCC its version. */
#pragma once

#include "base/warnings.h"
#include "reader/profile_file.h"
#include "refresh/match.h"
#include "writer/options.h"

/* Keeping less suggests the wrong binary, so by default such a result does not replace the old profile. */
#define PG_LEAST_KEPT_IN_PLACE 0.5

/* A function that has another name or shape, or is lost. Weights are sums of the counts of lines. */
struct pg_refreshed_function {
    uint32_t old_name, new_name; /* ids of the report's names; the new one is 0 if the function is lost */
    enum pg_fate fate;
    bool by_callers;
    uint64_t weight;
    uint64_t moved, dropped; /* the parts of its weight whose lines have moved, and are gone */
};

struct pg_fate_sum {
    uint64_t functions, weight;
};

struct pg_refresh_report {
    bool is_changed;                                /* otherwise the profile has not been touched */
    uint64_t weight, kept;                          /* of the old profile, and the part of that which the new one has */
    uint64_t moved, dropped;                        /* as for a function, summed over those that were found */
    struct pg_fate_sum fates[PG_FATE_COUNT];        /* of the functions with samples */
    PG_VEC(struct pg_refreshed_function) functions; /* those with samples, the hottest first */
    struct pg_names names;
    pg_warnings warnings;
};

/* Fills a zeroed report; release it after a failure too. After a failure the profile is as it was. It is no failure if
 * nothing of the profile is kept, so look at `kept`. */
struct pg_error *pg_refresh(struct pg_profile *profile, const pg_target_build *target, unsigned threads,
                            struct pg_refresh_report *ret);

/* The report alone, without its warnings. */
void pg_refresh_report_init(struct pg_refresh_report *report, const struct pg_profile_match *match);
void pg_refresh_report_deinit(struct pg_refresh_report *report);

/* The options that store a profile as `file` was stored. */
struct pg_error *pg_write_options_like(const struct pg_profile_file *file, struct pg_write_options *ret);
