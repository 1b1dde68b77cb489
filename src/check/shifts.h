/* Finds the lines of a function that have moved since its profile was made. */
#pragma once

#include "check/facts.h"

/* The profile expects code at this line offset, and unless `callee` is 0 a call. */
struct pg_landmark {
    uint32_t line, callee;
    int32_t shift; /* the result: by how many lines it has moved */
};

/* The landmarks are in the order of their lines. */
void pg_shifts_find(const struct pg_facts *facts, uint32_t function, struct pg_landmark *landmarks, size_t count);
