/* Whether a binary shows signs of having been built with a profile. */
#pragma once

#include "binary/binary.h"
#include "profile/profile.h"

enum pg_use_evidence {
    PG_USE_UNKNOWN,

    /* The debug information of the sampled functions holds the compiler's flags, which settles the question. */
    PG_USE_IN_FLAGS,
    PG_USE_NOT_IN_FLAGS,

    /* A compiler that has a profile marks the hot functions, and the linker puts those together. That is only a sign:
     * hot functions can also be neighbours in the source, and a linker script can scatter them. */
    PG_USE_IN_LAYOUT,
    PG_USE_NOT_IN_LAYOUT,
};

/* Whether the linker has moved the hottest function in front of the start files, as it does if a profile marks the
 * function as hot. This sign also shows in a small program, but so does __attribute__((hot)). */
bool pg_hottest_comes_first(struct pg_profile *profile, const struct pg_binary *binary);

/* `profile` tells which functions are hot. It need not be the one that the binary was built with. */
struct pg_error *pg_find_profile_use(struct pg_profile *profile, struct pg_binary *binary, enum pg_use_evidence *ret);
