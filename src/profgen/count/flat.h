/* Profiles without contexts: each function with the calls that are inlined into it. */
#pragma once

#include "profgen/options.h"
#include "profgen/symbolize/symbolizer.h"
#include "profile/profile.h"

/* Appends, by their starts, the ranges of the functions whose code gets a count of zero where it did not run: those in
 * which a summed range starts, or else `all`. */
void pg_list_zero_filled(const struct pg_functions *functions, const struct pg_counters *counters, bool all,
                         pg_ranges *ret);

/* Fills a profile that has no nodes yet from summed counters, by lines or by probes as the symbolizer says.
 * `gcc_release` is that of the gcc that built the code, or 0. It matters only for GCC's format. */
void pg_count_flat(struct pg_profile *profile, const struct pg_symbolizer *symbolizer,
                   const struct pg_counters *counters, const struct pg_generate_options *options, uint32_t gcc_release);
