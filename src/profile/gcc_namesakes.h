/* Preparing a profile that knows its functions' source files for a version of GCC's format that has none. */
#pragma once

#include "profile/merge.h"

/* Removes the functions that only their files tell apart, since the format would add them up, and counts their names in
 * a zeroed `ret`. What was inlined into them moves to the top level. Version 3 leaves the profile as it is. */
void pg_gcc_remove_namesakes(struct pg_profile *profile, uint32_t version, struct pg_conflicts *ret);
