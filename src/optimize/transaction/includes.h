/* Guesses which compilations read a header, from the #include lines of the sources. The compilers do not tell. */
#pragma once

#include "base/names.h"
#include "optimize/build.h"

/* Whether the build left an output whose compilation may have read the header, and began before the time `written`, in
 * nanoseconds. `files` has the real paths of the project's sources and headers. Files are matched by their names alone,
 * and conditions are ignored. A call of rustc may read any file below the directory of its source. */
bool pg_build_read_before(const struct pg_build *build, const struct pg_names *files, const char *header,
                          uint64_t written);
