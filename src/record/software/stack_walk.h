/* Call stacks from call-frame information, by libdw. Code without any is walked by its frame pointers. */
#pragma once

#include "base/str.h"
#include "record/software/emulator.h"

struct pg_stack_walker;

/* For the files that a process has mapped, given the text of its `maps` file and one of its threads. A walker keeps
 * those that it uses mapped, but no descriptor open. Only one thread may use it at a time. */
struct pg_stack_walker *pg_stack_walker_create(struct pg_str maps, pid_t tid);

/* Accepts NULL. */
void pg_stack_walker_destroy(struct pg_stack_walker *walker);

/* Stores the target of the emulator's latest branch, then the return addresses from there outward. Returns how many
 * it stored, which is 0 if libdw could not be set up. */
size_t pg_stack_walker_walk(struct pg_stack_walker *walker, struct pg_emulator *emulator, uint64_t *frames,
                            size_t limit);
