/* From an unchanged project to a build that is optimised with a profile, and the measured gain.
 *
 * The steps are: the project's own build, which is the baseline; a trial of the workloads; a build for sampling; the
 * recording; its conversion; the optimised build; a check that the profile fits it; perhaps a post-link stage; and the
 * timing. */
#pragma once

#include "optimize/request.h"

enum { PG_OPTIMIZE_STEPS = 8, PG_POST_LINK_STEPS = 3 };

/* Fills a zeroed result; release it after a failure too. After success, the project's tree holds the optimised build.
 * After a failure it holds the build that ran last, and there is a warning if that is not fit for release. */
struct pg_error *pg_optimize(const struct pg_optimize_request *request, struct pg_optimize_result *ret);
void pg_optimize_result_deinit(struct pg_optimize_result *result);
