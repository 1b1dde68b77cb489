/* Walking a unit's tree of entries, in the order of the file, to find those that have code. */
#pragma once

#include "binary/dwarf/unit.h"

enum pg_walk_goal {
    /* Every function, or every function and inlined call. These look at each entry. */
    PG_WALK_FUNCTIONS,
    PG_WALK_FUNCTIONS_AND_INLINED_CALLS,

    /* The same two, but where an entry has a DW_AT_sibling, as GCC's do, they jump over subtrees that are of no use.
     * The first jumps over classes too, unless they are local to a function. So it may miss a function that is defined
     * inside a class's entry, and its caller must check that it has not. */
    PG_WALK_FUNCTIONS_QUICKLY,
    PG_WALK_INLINED_CALLS_QUICKLY,

    /* Like PG_WALK_FUNCTIONS_QUICKLY, but it also jumps over namespaces, and over all that lies in a function. */
    PG_WALK_OUTERMOST_FUNCTIONS,
};

struct pg_walk {
    const struct pg_dwarf_unit *unit;
    struct pg_cursor in; /* has failed if the entries are damaged */
    size_t fetched;      /* the offset up to which the bytes were prefetched */
    uint8_t wanted_kinds, jumped_kinds;
    bool done;
    bool has_jumped;

    /* The walk's first entry has depth 0. */
    uint32_t depth;            /* of the entry that was returned last */
    uint32_t shallowest;       /* the least depth from the one returned before it up to that one */
    uint32_t next_depth;       /* of the entry at the cursor */
    uint32_t definition_depth; /* of the outermost function around the cursor, or UINT32_MAX */
};

/* The walk covers the entry at `offset` of a loaded unit, and all below it. */
struct pg_walk pg_walk_begin(const struct pg_dwarf_unit *unit, uint64_t offset, enum pg_walk_goal goal);

/* False at the end, and also where the entries are damaged. */
bool pg_walk_next(struct pg_walk *walk, struct pg_entry *ret);

/* After the last step of a walk that began at the unit's root: an error unless it has covered the whole unit. */
struct pg_error *pg_walk_check_whole_unit(const struct pg_walk *walk);
