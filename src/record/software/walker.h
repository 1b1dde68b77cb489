/* Call stacks from call-frame information, by libdw. Code without any is walked by its frame pointers. */
#pragma once

#include "record/software/emulator.h"

struct pg_walker;

/* For the files that the emulator's present process has mapped. */
struct pg_walker *pg_walker_create(struct pg_emulator *emulator);
void pg_walker_destroy(struct pg_walker *walker);

/* Stores the emulator's instruction pointer, then return addresses, and returns how many. */
size_t pg_walker_walk(struct pg_walker *walker, uint64_t *frames, size_t limit);
