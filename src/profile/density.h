/* Whether a profile has enough samples. */
#pragma once

#include "profile/profile.h"

enum { PG_DENSITY_CUTOFF = 990000, PG_DENSITY_THRESHOLD = 50 };

/* A function's density is its samples per line, inlinees included. Returns that of the thinnest among the densest
 * functions that hold `cutoff` millionths of all samples. */
double pg_profile_density(const struct pg_profile *profile, uint64_t cutoff);
