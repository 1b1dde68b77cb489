/* Finds the places at which an exception can enter a function. Nothing else in a binary leads to them. */
#pragma once

#include "binary/elf/elf_file.h"

/* Appends the addresses of all landing pads that the tables behind .eh_frame name. Returns false if those tables are
 * damaged, or use an encoding that neither gcc nor LLVM writes. It has then passed over the functions that are
 * affected. */
bool pg_find_landing_pads(const struct pg_elf *elf, pg_u64s *ret);
