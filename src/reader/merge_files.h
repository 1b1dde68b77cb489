/* Reading many profiles into one. */
#pragma once

#include "base/warnings.h"
#include "profile/profile.h"

/* Changes an input after it has been read. It is called for one input at a time, and perhaps again for the same one. */
struct pg_input_change {
    struct pg_error *(*apply)(void *context, size_t input, struct pg_profile *profile);
    void *context;
};

struct pg_merge_input {
    const char *path;
    uint64_t weight;
    bool flow_sensitive;                  /* what to assume if its format cannot say */
    uint64_t divisor;                     /* of the weight; 0 is the same as 1 */
    const struct pg_input_change *change; /* may be NULL */
};

/* Fills an empty profile. Inputs are read on several threads, but added in their order. Of a function
 * that has changed, the last input's version is kept; see profile/versions.h. */
struct pg_error *pg_merge_files(struct pg_profile *profile, const struct pg_merge_input *inputs, size_t count,
                                unsigned threads, pg_warnings *warnings);
