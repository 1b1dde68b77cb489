/* From counters to a finished profile, with llvm-profgen's results. */
#pragma once

#include "profgen/options.h"
#include "profile/profile.h"

/* Lets a long job fail at its start if the binary has neither probes nor debug information. */
struct pg_error *pg_generate_check(const struct pg_binary *binary, const struct pg_generate_options *options);

/* Fills an empty profile from the counters, and refines it. The counters need not be summed. They are used up, to save
 * memory; the caller still releases them and the profile, whether or not this succeeds. */
struct pg_error *pg_build_profile(struct pg_binary *binary, struct pg_counters *counters,
                                  const struct pg_generate_options *options, struct pg_profile *profile,
                                  struct pg_generate_stats *stats);

/* Runs only the last steps, on a profile that was read from a file: the pre-inliner, trimming and nesting. */
struct pg_error *pg_refine_profile(struct pg_binary *binary, const struct pg_generate_options *options,
                                   struct pg_profile *profile, struct pg_generate_stats *stats);

/* Runs only the first steps, for an output that takes counters. It sums them and gives them the contexts that a profile
 * would be built from: shortened stacks of calls for a binary with probes, and named contexts for one without. */
struct pg_error *pg_prepare_counters(struct pg_binary *binary, struct pg_counters *counters,
                                     const struct pg_generate_options *options, struct pg_generate_stats *stats);
