/* Finds the MemProf section of an indexed profile, and makes sure that nothing else in the file would be lost. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* Sets *ret to the section's offset. Fails if there is none, or if the file also holds counters or traces. */
struct pg_error *pg_container_find_heap(const char *name, struct pg_str bytes, uint64_t *ret);

/* Returns the error for a file that holds data other than a heap profile. `what` names that data. */
struct pg_error *pg_container_holds_more(const char *name, const char *what);
