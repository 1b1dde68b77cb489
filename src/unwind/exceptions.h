/* Takes a program's visits to the kernel out of its branches.
 *
 * An interrupt, a fault or a system call is recorded as a branch from any instruction to the kernel, and later one
 * back. Where the kernel is not recorded, its end of these two branches is 0. Taken for a call and a return, they would
 * give a function entries that never happened, and the older branches a wrong stack. Without them, the branches are
 * those of a program that was never interrupted.
 *
 *   newest first:  26->28   kernel->23   kernel->kernel   23->kernel   31->21
 *   become:        26->28   31->21
 *
 * A visit stays if the program does not go on where it left, as when it is given a signal. */
#pragma once

#include "perf/samples.h"

/* Whether the branch enters the kernel, leaves it or lies in it. */
bool pg_is_exception(struct pg_branch branch);
bool pg_has_exception(const struct pg_branch *branches, size_t count);

/* For a layout of code, which has no stack to keep right: copies only the branches that are no exceptions, as BOLT's
 * own converter does. That also removes a return to the program whose entry to the kernel was not recorded. */
size_t pg_exceptions_remove_all(const struct pg_branch *branches, size_t count, struct pg_branch *ret);

/* Copies the branches, newest first, without the visits. `ret` has room for `count`. Returns how many are left. */
size_t pg_exceptions_remove(const struct pg_branch *branches, size_t count, struct pg_branch *ret);
