/* The steps that only a profile for GCC takes. */
#pragma once

#include "profgen/options.h"
#include "profgen/symbolize/symbolizer.h"
#include "profile/profile.h"

/* Gives a flat profile the functions and discriminators that gcc looks up. It renumbers the profile's names, so the
 * symbolizer's are of no use afterwards. */
struct pg_error *pg_fit_to_gcc(struct pg_profile *profile, const struct pg_symbolizer *symbolizer,
                               const struct pg_counters *counters, const struct pg_generate_options *options,
                               struct pg_producer producer);
