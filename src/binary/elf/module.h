/* Kernel modules, which are relocatable files: their code has no addresses until it is loaded. */
#pragma once

#include "binary/elf/elf_file.h"

/* Places the code as the kernel does: the core sections in order, then the .init sections. Adds a segment with offset 0
 * for it. */
void pg_module_lay_out(struct pg_elf *elf);

/* The table of a section's relocations, or NULL. */
const struct pg_section *pg_module_relocations(const struct pg_elf *elf, const struct pg_section *section);

/* Applies those relocations to a copy of the section's contents. */
void pg_module_relocate(const struct pg_elf *elf, const struct pg_section *section, char *bytes, size_t size);
