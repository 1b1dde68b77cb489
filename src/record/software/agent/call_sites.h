/* Finds the system-call instructions in machine code, and which calls they make. The agent watches the C library's
 * functions, so it must know of code that goes past them. A directory named after the architecture implements it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Stands for a value that the instructions before the site do not show. */
enum { PG_NOT_CONSTANT = -1 };

struct pg_call_site {
    const uint8_t *address;
    int64_t number, first_argument;
};

/* Finds the first site in the code from `start` to `end` that follows `site->address`, which is NULL at first.
 *
 * A value is a constant if the straight line of instructions before the site loads it, directly or through other
 * registers. Bytes inside a longer instruction are no site, but data among the code may look like one. */
bool pg_call_site_next(const uint8_t *start, const uint8_t *end, struct pg_call_site *site);
