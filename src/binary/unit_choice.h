/* Which units a profile needs.
 *
 * It needs those that cover its samples. llvm-profgen also takes all functions of one name for one function, wherever
 * they are, and gives the lines of the unsampled ones a count of 0. So the profile needs the units that hold such
 * namesakes as well. The symbol table serves as the index of names that finds them: every binary that is not stripped
 * has one, whereas few have .debug_names. If it cannot be relied on, all units are chosen.
 *
 * A unit is not chosen only because it has a hidden copy of such a function (see dwarf/unit_map.h), as nearly all units
 * of a C++ program have. The copy is known to have the name and range of the visible one. */
#pragma once

#include "binary/binary.h"

/* Indexes those units, or all of them if `pcs` is NULL, and marks them in `ret`, which has a zeroed flag for each unit
 * of the opened debug information. The pcs must rise. A unit without samples is left out if its .dwo file is missing.
 */
struct pg_error *pg_units_choose(struct pg_binary *binary, const pg_u32s *pcs, unsigned threads, bool *ret);
