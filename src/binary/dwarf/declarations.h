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

/* Gives the source file, which the caller frees, or NULL if the debug information does not name one. */
struct pg_error *pg_declaration_path(const struct pg_declaration *declaration, char **ret);
