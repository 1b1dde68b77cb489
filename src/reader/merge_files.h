/* Reading many profiles into one. */
#pragma once

#include "base/warnings.h"
#include "profile/profile.h"

struct pg_merge_input {
    const char *path;
    uint64_t weight;
    bool flow_sensitive; /* what to assume if its format cannot say */
};

/* Fills an empty profile. Inputs are read on several threads, but added in their order. Of a function
 * that has changed, the last input's version is kept; see profile/versions.h. */
struct pg_error *pg_merge_files(struct pg_profile *profile, const struct pg_merge_input *inputs, size_t count,
                                unsigned threads, pg_warnings *warnings);
