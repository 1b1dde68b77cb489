/* Naming functions as gcc looks them up: by their symbols where they have one, and with their source files.
 *
 * Functions of different files may share a name. All but the first of them get a numbered suffix, so the order in which
 * they are met matters, and it must not depend on the threads. So naming takes two steps. While the index is built,
 * each frame gets a provisional name, which is the name, a NUL and the file. Afterwards one thread replaces those. */
#pragma once

#include "base/str_set.h"
#include "binary/dwarf/body.h"
#include "binary/elf/symbols.h"
#include "profgen/symbolize/source_index.h"
#include "profile/gcc_details.h"

/* The symbol of the function whose code starts at `start`, or else its name in the debug information. */
struct pg_str pg_gcc_function_name(const struct pg_symbols *symbols, uint32_t start, struct pg_str dwarf_name);

/* What one thread remembers between names. A zeroed struct is ready. */
struct pg_gcc_namer {
    struct pg_str_set paths;
    struct pg_table path_by_file; /* from a unit and its number for a file, to an id of `paths` */
    struct pg_table provisional;  /* from the address of a name and an id of `paths`, to the provisional name */
};

/* A file as an id of the namer's paths. Its text is empty if the file is not known. */
struct pg_error *pg_gcc_path_of(struct pg_gcc_namer *namer, struct pg_file_ref file, uint32_t *ret);

/* The provisional name of a scope. A clone keeps its suffix, so that it is counted on its own and can then be added to
 * its function. A cold part does not. It fails if the unit's table of files is damaged. */
struct pg_error *pg_gcc_name_scope(struct pg_gcc_namer *namer, struct pg_shared_names *provisional,
                                   const struct pg_symbols *symbols, const struct pg_body *body,
                                   const struct pg_scope *scope, uint32_t *ret);

void pg_gcc_namer_deinit(struct pg_gcc_namer *namer);

/* Gives every frame of the index its final name, an id of `names`, and notes its file in `details`. The bodies that
 * hold the pcs of `first` are named first, in that order; then the others follow by address. */
void pg_gcc_finish_names(struct pg_source_index *index, const struct pg_names *provisional, const pg_u32s *first,
                         struct pg_names *names, struct pg_gcc_details *details);
