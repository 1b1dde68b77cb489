/* Kernel modules, which are relocatable files: their code has no addresses until it is loaded. */
#pragma once

#include "binary/elf/elf_file.h"

/* Places the code as the kernel does: the lasting sections in order, then those of initialisation. Adds a segment
 * with offset 0 for it. */
void pg_module_lay_out(struct pg_elf *elf);

/* Replaces *bytes, the contents of a section, with a relocated copy. */
void pg_module_relocate(struct pg_elf *elf, const struct pg_section *section, struct pg_str *bytes);
