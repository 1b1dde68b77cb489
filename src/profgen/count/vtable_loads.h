/* Adds the sampled loads from vtables to a flat profile by lines. */
#pragma once

#include "counters/counters.h"
#include "profgen/symbolize/symbolizer.h"
#include "profile/profile.h"

/* The places of the loads must have been looked up. Returns the number of loads that have one. */
uint64_t pg_count_vtable_loads(struct pg_profile *profile, const struct pg_symbolizer *symbolizer,
                               const struct pg_counters *counters);
