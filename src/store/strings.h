/* Small sets of strings. */
#pragma once

#include "base/str.h"
#include "base/vec.h"

/* Strings in rising order, each of which the set owns. A zeroed set is empty. */
typedef PG_VEC(char *) pg_sorted_strings;

void pg_sorted_strings_add(pg_sorted_strings *set, struct pg_str string);
bool pg_sorted_strings_have(const pg_sorted_strings *set, const char *string);
void pg_sorted_strings_deinit(pg_sorted_strings *set);
