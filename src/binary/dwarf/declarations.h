/* Where functions are declared in the source. */
#pragma once

#include "binary/dwarf/debug.h"

struct pg_declaration {
    struct pg_identity identity;
    const struct pg_compile_unit *unit;
    const struct pg_entry *entry;
};

typedef struct pg_error *pg_declaration_visitor(void *context, const struct pg_declaration *declaration);

/* Visits every function and inlined call that has code, so most functions more than once. */
struct pg_error *pg_declarations_visit(struct pg_debug *debug, pg_declaration_visitor *visit, void *context);

/* Gives the source file; dwarf/file_table.h has its path. */
struct pg_error *pg_declaration_file(const struct pg_declaration *declaration, struct pg_file_ref *ret);
