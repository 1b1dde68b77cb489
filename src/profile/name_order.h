/* Sorting names. */
#pragma once

#include "base/names.h"

/* Sorts name ids in the order of pg_names_compare, on up to `threads` threads. An id may occur more than once. */
void pg_sort_names(const struct pg_names *names, pg_u32s *ids, unsigned threads);
