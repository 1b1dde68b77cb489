/* Where a linker's thunk leads. A direct branch reaches 128 MiB, so lld, GNU ld and mold put a thunk between a call and
 * a callee that lies farther away. */
#pragma once

#include "arch/arch.h"

/* This keeps the contract of `read_thunk` in struct pg_arch. */
bool pg_a64_read_thunk(struct pg_str name, struct pg_str bytes, uint64_t address, struct pg_thunk_code *ret);
