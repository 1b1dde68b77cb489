/* Judging a finished profile: an empty one is an error, and a thin one gets a warning. */
#pragma once

#include "base/warnings.h"
#include "profgen/generate.h"

struct pg_verdict {
    /* Given. */
    const char *binary;
    uint64_t density_cutoff;
    double density_threshold;
    struct pg_generate_stats generated;

    /* Found. */
    struct pg_profile_kind kind;
    uint64_t functions;
    double density;
    bool unique_names;
};

struct pg_error *pg_verdict_reach(struct pg_verdict *verdict, const struct pg_profile *profile, pg_warnings *warnings);
