/* What a back end needs in order to run another program's instructions natively: memory for them, and a way to survive
 * their faults. */
#pragma once

#include <stdbool.h>
#include <ucontext.h>

#include "record/software/emulator.h"

/* Makes whole pages writable and executable. */
struct pg_error *pg_make_executable(void *memory, size_t size);

/* Runs in a signal handler. If the fault is in an instruction that the back end runs natively, it makes the context go
 * on from there and returns true. */
typedef bool pg_fault_recovery(ucontext_t *context);

/* This is pg_emulator_thread_begin, given the back end's part of it. */
struct pg_emulator_thread *pg_faults_begin(pg_fault_recovery *recover);
