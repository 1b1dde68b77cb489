/* Finds the MemProf section of an indexed profile, and makes sure that nothing else in the file would be lost. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* `ret` is the section's offset. */
struct pg_error *pg_container_find_heap(const char *name, struct pg_str bytes, uint64_t *ret);

/* The refusal of a file that holds `what`. */
struct pg_error *pg_container_holds_more(const char *name, const char *what);
