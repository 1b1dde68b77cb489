/* Finds what a build compiles for an unsampled program alone, from a source that a sampled program uses too.
 *
 * Such a source may be another program under other macros, so that compilation gets no profile. An object that a
 * sampled program links too keeps the profile, since the counts are that object's own. So does an object in an archive,
 * which is usually the static form of a sampled shared library. */
#pragma once

#include "optimize/build.h"

/* While the tree holds the build. `excluded` starts with the sources that get no flags, and gains paths of outputs,
 * which the build owns. It gains none if a sampled binary cannot be traced to its link. */
void pg_find_unsampled_outputs(const struct pg_build *build, const pg_words *sampled, pg_words *excluded);
