/* A place in a function: a line offset or probe index, and a discriminator. Locations sort as numbers. */
#pragma once

#include <stdbool.h>

#include "base/str.h"

typedef uint64_t pg_location;

/* Contexts and inline chains hold at most this many frames, which bounds all recursion over them. */
enum { PG_MAX_DEPTH = 4096 };

static inline pg_location pg_location_of(uint32_t line, uint32_t discriminator)
{
    return (uint64_t)line << 32 | discriminator;
}

static inline uint32_t pg_location_line(pg_location location)
{
    return (uint32_t)(location >> 32);
}

static inline uint32_t pg_location_discriminator(pg_location location)
{
    return (uint32_t)location;
}

/* Whether the whole string is "LINE" or "LINE.DISCRIMINATOR". */
bool pg_location_parse(struct pg_str text, pg_location *ret);

/* Removes the first frame of "main:3.1 @ foo:2 @ bar". The last frame has location 0. False if it is malformed. */
bool pg_context_cut_frame(struct pg_str *context, struct pg_str *name, pg_location *location);
