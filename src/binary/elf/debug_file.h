/* Finding the separate files that hold a binary's debug information. */
#pragma once

#include "binary/elf/elf_file.h"

/* Looks by build id under `root` (such as /usr/lib/debug), then by .gnu_debuglink. *ret is NULL if there is no such
 * file. It is an error if the only file found is damaged. */
struct pg_error *pg_debug_file_find(const struct pg_elf *binary, const char *root, struct pg_elf **ret);

/* Finds the file of entries that dwz shares between binaries. *ret is NULL if `debug` needs none. */
struct pg_error *pg_debug_file_find_shared(const struct pg_elf *debug, const char *root, struct pg_elf **ret);
