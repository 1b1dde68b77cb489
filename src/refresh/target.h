/* The opened binaries of the build that profiles are to fit. */
#pragma once

#include "binary/binary.h"

/* A zeroed struct is empty. Only one thread may use it at a time. */
typedef PG_VEC(struct pg_binary *) pg_target_build;

/* Fills an empty target; release it after a failure too. `options` may be NULL. A function of a profile may be in any
 * of the binaries, so name all that the profile covers. */
struct pg_error *pg_target_build_open(pg_target_build *target, const char *const *paths, size_t count,
                                      const struct pg_binary_options *options);
void pg_target_build_deinit(pg_target_build *target);

/* pg_binary_check_intact for all of the binaries. */
struct pg_error *pg_target_build_check_unchanged(const pg_target_build *target, struct pg_error *error);
