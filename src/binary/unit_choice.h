/* Which units a profile needs: those that cover its samples, and those that may hold namesakes of the sampled
 * functions, which count as one function with them. */
#pragma once

#include "binary/binary.h"

/* Indexes those units, or all of them if `pcs` is NULL, and marks them in `ret`. The pcs must rise. */
struct pg_error *pg_units_choose(struct pg_binary *binary, const pg_u32s *pcs, unsigned threads, bool *ret);
