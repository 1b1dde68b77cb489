/* Finds programs that may unwind the stack from a signal handler. The counting copies of a function have no tables for
 * unwinding, so such a program would lose the callers of a counted function that the signal interrupts. */
#pragma once

#include "binary/elf/elf_file.h"

/* What a binary's imports tell. */
struct pg_unwinder_use {
    struct pg_str unwinder; /* the name of a function that unwinds, or an empty string */
    bool sets_handlers;
};

struct pg_unwinder_use pg_unwinder_use_of(const struct pg_elf *elf);
