/* Chooses what to read of a build, and reads it by lines or by probes. */
#pragma once

#include "refresh/built_program.h"

/* Reads what is needed to match `profile`, whose shapes are `profiled`. At first that is only the code of the profile's
 * functions. The rest is read if one of those is missing.
 *
 * For a profile by probes, a function without probes has its calls at spot 0, unless their discriminators hold the
 * index of a probe. */
struct pg_error *pg_built_program_read(struct pg_built_program *program, const struct pg_profile *profile,
                                       const struct pg_shapes *profiled, struct pg_binary *const *binaries,
                                       size_t count, unsigned threads);
