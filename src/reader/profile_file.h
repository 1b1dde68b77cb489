/* How a profile was stored. */
#pragma once

#include "base/vec.h"
#include "profile/encoding.h"

/* Release it with PG_AUTO_FREE, which frees its first member. */
struct pg_profile_file {
    PG_VEC(struct pg_profile_section) sections; /* empty in every format but ext-binary */
    const char *format;                         /* as --format spells it */

    /* Only ext-binary records whether a profile is flow-sensitive. For the others, the kind is what the content shows.
     */
    bool states_kind;
};
