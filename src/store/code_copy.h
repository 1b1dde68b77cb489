/* The copy that a store keeps of a stripped binary's machine code.
 *
 * A conversion needs a build's instructions as well as its debug information. A separate debug file has no
 * instructions, and an upgrade deletes the binary. So the store keeps the binary's headers, notes and code once for
 * each build: an ELF file in which every other section is empty, compressed with zstd. It has none of the program's
 * constants, strings or variables. */
#pragma once

#include "binary/elf/elf_file.h"

/* Does nothing if the binary has its own debug information, or if the copy would take more than `*room` bytes.
 * Otherwise it takes the copy's estimated size off `*room`, and writes the copy unless the store has it. */
struct pg_error *pg_code_copy_keep(const char *store, const char *build, const struct pg_elf *elf, uint64_t *room);

/* Expands a copy into a file in memory, whose descriptor the caller closes. */
struct pg_error *pg_code_copy_expand(const char *path, int *ret);
