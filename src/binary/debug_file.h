/* Finding the separate files that hold a binary's debug information. Each returns NULL if there is none. */
#pragma once

#include "binary/elf_file.h"

/* By build id under `root` (such as /usr/lib/debug), then by .gnu_debuglink. */
struct pg_elf *pg_debug_file_find(const struct pg_elf *binary, const char *root);

/* The file of entries that dwz shares between binaries. */
struct pg_error *pg_debug_file_find_shared(const struct pg_elf *debug, const char *root, struct pg_elf **ret);
