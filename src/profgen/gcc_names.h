/* Naming functions as gcc looks them up: by their symbols where they have one, and with their source files. */
#pragma once

#include "binary/binary.h"
#include "binary/dwarf/body.h"
#include "profile/profile.h"

/* Set the first three members, and zero the rest. */
struct pg_gcc_namer {
    struct pg_binary *binary;
    struct pg_profile *profile;
    struct pg_error **error; /* takes the first error; the function concerned has no file */
    struct pg_names files;
    struct pg_table file_by_number; /* from a unit and its number for a file, to an id of `files` */
};

/* The name of the function that a subprogram belongs to. A clone keeps its suffix, so that it is counted on its own and
 * can then be added to its function. A cold part does not. */
uint32_t pg_gcc_name_function(struct pg_gcc_namer *namer, const struct pg_body *body);

/* The name of a call that is inlined into the subprogram's function. */
uint32_t pg_gcc_name_inlinee(struct pg_gcc_namer *namer, const struct pg_body *body, const struct pg_scope *scope);

/* The line from which gcc counts the offsets in a scope of the subprogram's function, or 0 if it cannot be told. */
uint32_t pg_gcc_function_line(struct pg_gcc_namer *namer, const struct pg_body *body, const struct pg_scope *scope);

void pg_gcc_namer_deinit(struct pg_gcc_namer *namer);
