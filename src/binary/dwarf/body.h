/* The source positions and inlined calls of one range of a function. */
#pragma once

#include "binary/dwarf/debug.h"

#define PG_NO_SCOPE UINT32_MAX

/* The function itself, or a call inlined into an earlier scope. */
struct pg_scope {
    struct pg_identity function;
    uint32_t parent;
    struct pg_row call; /* without a pc */
    uint64_t entry;     /* its offset in .debug_info */
};

/* Holds from its pc up to the next site. */
struct pg_body_row {
    struct pg_row row;
    uint32_t scope;
};

struct pg_body {
    const struct pg_subprogram_range *subprogram;
    struct pg_range range; /* ends early where another function starts */
    PG_VEC(struct pg_scope) scopes;
    PG_VEC(struct pg_body_row) rows; /* the first is at the range's start */
};

/* Reads the body on first use, from any thread. It belongs to `debug`. *ret is NULL outside every function. */
struct pg_error *pg_body_at(struct pg_debug *debug, uint32_t pc, const struct pg_body **ret);

void pg_body_destroy(struct pg_body *body);
