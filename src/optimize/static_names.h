/* Decides whether clang should give static functions unique names.
 *
 * Different static functions of one name share or lose their counts in a profile, and a suffix for each source file
 * prevents that. But assembly that names a static function no longer finds it then, and the profile only fits sources
 * at the same paths. So the suffixes are used only if the workload runs such namesakes, and only if nothing has lost
 * its function. */
#pragma once

#include "optimize/build.h"

/* Whether one of the binaries has different functions of one name, which have a notable share of the counts.
 * `dropped_share` is the share that the conversion left out of the profile because it was that of namesakes. */
struct pg_error *pg_find_hot_namesakes(const char *profile, double dropped_share, const pg_words *binaries, bool *ret);

/* An error if a file that the build made refers to a static function by the name that it had without the suffix. A
 * shared library with such a reference links, and fails only when the reference is used. */
struct pg_error *pg_check_unique_names(const struct pg_build *build);
