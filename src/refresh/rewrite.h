/* Copying a profile with the names, locations and checksums of a new build. */
#pragma once

#include "refresh/match.h"

/* Fills an empty profile from the matched one.
 *
 * Functions and lines that are gone are left out. An inlinee or context whose caller or call is gone moves to the top
 * level, where it adds to its function. */
void pg_rewrite_profile(struct pg_profile *into, const struct pg_profile_match *match);
