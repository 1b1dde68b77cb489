/* Runs single instructions of floating-point and NEON arithmetic on this CPU, with the vector registers of
 * another thread.
 *
 * Such an instruction means the same at any address and never touches memory. So each distinct one is loaded into a
 * slot of executable memory only once, whichever process it came from. */
#pragma once

#include "record/software/aarch64/machine.h"

struct pg_error *pg_a64_native_create(struct pg_a64_native **ret);

/* Accepts NULL. */
void pg_a64_native_destroy(struct pg_a64_native *native);

/* The only general register that the instruction may use is x0, which is *general. False if this CPU does not
 * have the instruction. The thread must have called pg_emulator_thread_begin. */
bool pg_a64_native_run(struct pg_a64_native *native, uint32_t word, struct pg_a64_registers *registers,
                       uint64_t *general);
