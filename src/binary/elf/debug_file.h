/* Finding the separate files that hold a binary's debug information. */
#pragma once

#include "binary/elf/elf_file.h"

#define PG_DEFAULT_DEBUG_ROOT "/usr/lib/debug"

/* Looks by build id under `root`, then by .gnu_debuglink, and then with `may_fetch` through debuginfod. *ret is NULL if
 * there is no such file. It is an error if the only file found is damaged, or if the servers could not be asked. */
struct pg_error *pg_debug_file_find(const struct pg_elf *binary, const char *root, bool may_fetch, struct pg_elf **ret);

/* These two look for the program or library itself, which has this build id in hexadecimal. The result and the errors
 * are as above. The first looks in .build-id under `root`, which is NULL for the default, and the second asks
 * debuginfod. */
struct pg_error *pg_program_find(const char *build_id, const char *root, struct pg_elf **ret);
struct pg_error *pg_program_fetch(const char *build_id, struct pg_elf **ret);

/* Whether the file has instructions, which a separate debug file has not. */
bool pg_elf_has_code(const struct pg_elf *elf);

/* Finds the file of entries that dwz shares between binaries. *ret is NULL if `debug` needs none. */
struct pg_error *pg_debug_file_find_shared(const struct pg_elf *debug, const char *root, struct pg_elf **ret);
