/* The list of all architectures. No other file names more than one architecture. */
#pragma once

#include "arch/arch.h"

/* The table for a 64-bit little-endian file with this e_machine, or NULL if there is none. */
const struct pg_arch *pg_arch_of_elf_machine(unsigned machine);

/* The table that has this `kernel_name`, or a loader of this name. NULL if there is none. */
const struct pg_arch *pg_arch_of_kernel_name(const char *name);
const struct pg_arch *pg_arch_of_loader(struct pg_str file_name);

/* For the message that refuses a file: a name for its e_machine, and the names of all tables, which the caller
 * frees. */
const char *pg_arch_foreign_name(unsigned machine);
char *pg_arch_supported_names(void);
