/* From an unchanged project to a build that is optimised with a profile, and the measured gain.
 *
 * The steps are: the project's own build, which is the baseline; a trial of the workloads; a build for sampling; the
 * recording; its conversion; the optimised builds and the choice of one; a check that the profile fits that build and
 * that it runs right; perhaps a post-link stage; and the timing. */
#pragma once

#include "optimize/request.h"

enum { PG_OPTIMIZE_STEPS = 8, PG_POST_LINK_STEPS = 3 };

/* The title of the last step. Steps before it may be repeated or left out. */
#define PG_OPTIMIZE_LAST_STEP "Timing both builds"

/* Fills a zeroed result; release it after a failure too. If the outcome is PG_OUTCOME_KEPT, the project's tree holds
 * the optimised build. Otherwise the baseline and the earlier profile are back. A build that is slower, or that misses
 * the least ratio, is no error. */
struct pg_error *pg_optimize(const struct pg_optimize_request *request, struct pg_optimize_result *ret);
void pg_optimize_result_deinit(struct pg_optimize_result *result);
