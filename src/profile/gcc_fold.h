/* Adding up the parts of a profile that gcc does not tell apart, so that its reader loses none of them. */
#pragma once

#include "profile/outline.h"

/* `requested` if it is not 0, else the profile's own version, else the default. */
uint32_t pg_gcc_version(const struct pg_profile *profile, uint64_t requested);

/* The name without the suffixes that the gcc which takes `version` ignores. */
struct pg_str pg_name_in_gcc(struct pg_str name, uint32_t version);

/* Fills an empty profile from one without full contexts or MD5 names. Clones are added to their function, by the rule
 * of the gcc that takes `version`. Offsets and discriminators keep 16 bits each. If `hierarchical`, the discriminators
 * are those of a binary from gcc 16 or later, and the copies of a statement are added up under their base. */
void pg_gcc_fold(struct pg_profile *into, const struct pg_outline *from, uint32_t version, bool hierarchical);
