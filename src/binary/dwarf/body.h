/* A body: the inlined calls and source positions of one range of a function.
 *
 * DWARF keeps the two apart. The entries say which code belongs to which inlined call, and the line table says which
 * line each instruction comes from. A body joins them, so that one row gives an instruction's whole inline stack:
 *
 *     scopes:  0  main, declared at line 10
 *              1  square, declared at line 2, called by scope 0 at line 12
 *     rows:    pc 0x00  line 11  scope 0
 *              pc 0x08  line 3   scope 1      square:3, inlined at main:12
 *              pc 0x0c  line 13  scope 0
 *
 * dwarf/bodies.h has the usual ways to get bodies. */
#pragma once

#include "binary/dwarf/compile_unit.h"
#include "binary/dwarf/scope_map.h"

#define PG_NO_SCOPE UINT32_MAX

/* The function itself, which is scope 0, or a call that is inlined into an earlier scope. */
struct pg_scope {
    struct pg_identity function;
    uint32_t parent;    /* PG_NO_SCOPE for scope 0 */
    struct pg_row call; /* the position of the call in the parent; it has no pc */
    uint64_t entry;     /* its offset in .debug_info */
};

/* Holds from its pc up to the next row. The scope is PG_NO_SCOPE for code that no scope covers. */
struct pg_body_row {
    struct pg_row row;
    uint32_t scope;
};

struct pg_body {
    const struct pg_subprogram_range *subprogram;
    const struct pg_lines *lines; /* of its unit; only the rows of this function are sure to be there */
    struct pg_range range;        /* the subprogram's, but it ends early where the unit's next function starts */

    /* All scopes of the function, even those whose code lies in another of its ranges. */
    PG_VEC(struct pg_scope) scopes;

    /* The pcs rise, and the first is at the range's start. */
    PG_VEC(struct pg_body_row) rows;
};

/* The range that the subprogram's body has. It is empty if the next subprogram starts at the same pc. */
struct pg_range pg_body_range_of(const struct pg_subprogram_range *subprogram);

struct pg_scope_range {
    struct pg_range range;
    uint32_t scope;
};

struct pg_open_scope {
    uint32_t depth, scope;
};

/* A body, and the memory that is reused from one body to the next. It belongs to one thread. A zeroed reader is
 * ready. */
struct pg_body_reader {
    struct pg_body body;
    struct pg_identity_cache *identities; /* optional; the reader frees it */

    const struct pg_subprogram_range *scopes_of; /* whose scopes were read last */
    PG_VEC(struct pg_scope_range) scope_ranges;
    PG_VEC(struct pg_open_scope) open_scopes;
    pg_ranges ranges;
    struct pg_scope_map map;
    pg_rows rows;
};

/* Replaces reader->body with the body of a subprogram, whose range is not empty. `lines` is its unit's line table.
 * Reading the ranges of one function one after another is quicker. */
struct pg_error *pg_body_read(struct pg_body_reader *reader, const struct pg_subprogram_range *subprogram,
                              const struct pg_lines *lines);
void pg_body_reader_deinit(struct pg_body_reader *reader);

/* The file that declares a scope's function; dwarf/file_table.h gives its path. Thread-safe. */
struct pg_error *pg_scope_file(const struct pg_body *body, const struct pg_scope *scope, struct pg_file_ref *ret);

/* The file that holds the call of an inlined scope. Thread-safe. */
struct pg_error *pg_scope_call_file(const struct pg_body *body, const struct pg_scope *scope, struct pg_file_ref *ret);

/* The line from which GCC counts the offsets in a scope's function, or 0. That is the line of its declaration, but GCC
 * declares none for the functions that it makes up, such as lambdas and OpenMP regions. Thread-safe. */
struct pg_error *pg_scope_first_line(const struct pg_body *body, const struct pg_scope *scope, uint32_t *ret);

/* Where an inlined call or a function begins among the rows of the line table. */
struct pg_scope_start {
    uint32_t pc; /* PG_EXTERNAL if it is not stated */
    uint64_t view;
};

/* Replaces `ranges` with those of a scope, in all parts of its function and with the empty ones. Thread-safe. */
struct pg_error *pg_scope_extent(const struct pg_body *body, const struct pg_scope *scope, pg_ranges *ranges,
                                 struct pg_scope_start *start);
