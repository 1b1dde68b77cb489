/* Computes what a stopped thread will do next, on a copy of its registers and memory. The thread is left as it is. */
#pragma once

#include <sys/user.h>

#include "record/software/decode.h"
#include "record/software/shadow.h"

struct pg_emulator {
    struct pg_registers *registers;
    struct pg_shadow memory;
    struct pg_native *native;
    struct pg_known_step *known; /* by address, one for each native slot */
};

/* See native.h for what this does to signals. */
struct pg_error *pg_emulator_create(struct pg_emulator **ret);
void pg_emulator_destroy(struct pg_emulator *emulator);

/* Starts from a thread that is stopped under our ptrace. False if it is gone, or in a mode that is not emulated. */
bool pg_emulator_start(struct pg_emulator *emulator, pid_t tid, const struct user_regs_struct *registers);

/* After PG_STUCK the registers mean nothing. */
enum pg_outcome { PG_STUCK, PG_WENT_ON, PG_BRANCHED, PG_CALLED };

enum pg_outcome pg_emulator_step(struct pg_emulator *emulator);

/* Whether one of the next two instructions in memory is a return. */
bool pg_emulator_is_near_return(struct pg_emulator *emulator);
