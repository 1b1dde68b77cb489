/* Prepares a profile by probes for clang's own matching of stale profiles.
 *
 * Where a function's checksum has changed, clang pairs the calls of the profile with those of the code, and moves the
 * other probes along with them. A profile names only the calls that ran, so the calls on cold paths, which are most of
 * them, cannot guide clang. A call with a count of 0 does, and changes nothing while the checksum fits. */
#pragma once

#include "profile/profile.h"
#include "refresh/shapes.h"
#include "refresh/target.h"

/* Adds the direct calls that never ran. `sampled` is the build that the profile fits. A profile by lines stays as it
 * is. */
struct pg_error *pg_add_cold_calls(struct pg_profile *profile, const pg_target_build *sampled, unsigned threads);

bool pg_has_cold_calls(const struct pg_shapes *profiled);
