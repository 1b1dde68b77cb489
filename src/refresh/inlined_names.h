/* Names the inlined functions of a build whose pseudo-probes were removed.
 *
 * A function that was inlined everywhere has no symbol, and line tables give only its name in the source, such as
 * "parse". The compiler looked it up as "_ZL5parsePKc.__uniq.123". So such a function keeps the profile's name, with
 * the unique suffix that the other functions of its file have now. */
#pragma once

#include "refresh/shapes.h"

/* Adds to the unfinished shapes of the build each function of the profile that has no symbol, and either is among
 * `source_names` or is too small to have left an instruction. */
void pg_add_inlined_names(struct pg_shapes *built, const struct pg_shapes *profiled,
                          const struct pg_str_set *source_names);
