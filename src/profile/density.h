/* A profile's density, by which llvm-profgen judges whether there are enough samples. */
#pragma once

#include "profile/profile.h"

enum { PG_DENSITY_CUTOFF = 990000, PG_DENSITY_THRESHOLD = 50 };

/* A function's density is its samples per line, inlinees included. This takes the functions from the densest down
 * until they hold `cutoff` millionths of all samples, and returns the density of the last one taken. */
double pg_profile_density(const struct pg_profile *profile, uint64_t cutoff, unsigned threads);
