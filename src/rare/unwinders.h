/* Finds programs that may unwind the stack from a signal handler. The counting copies of a function have no tables for
 * unwinding, so such a program would lose the callers of a counted function that the signal interrupts. */
#pragma once

#include "binary/elf/elf_file.h"

/* The name of a function that the binary imports and that may unwind from a handler, or an empty string. */
struct pg_str pg_find_unwinder(const struct pg_elf *elf);
