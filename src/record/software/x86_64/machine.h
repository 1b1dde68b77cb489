/* The state of an emulated x86-64 thread, and the effect of steps on it. */
#pragma once

#include "record/software/memory_copy.h"
#include "record/software/x86_64/step.h"

struct pg_x86_machine {
    struct pg_native *native;
    struct pg_x86_registers *registers; /* those of `native` */

    /* Sets of the registers that a tick does not carry (see step.h): those whose first 16 bytes are known, and those
     * whose remaining bytes are. A register becomes known when an instruction overwrites it with a known value. */
    uint64_t known, known_upper;

    uint64_t accessed;   /* the address of the latest load or store */
    bool has_branched;   /* the latest run ended with a taken branch */
    bool lacks_register; /* the latest run ended before a step that needs an unknown segment base or x87 state */
    struct pg_timing timing;
    struct pg_memory_copy memory;
};

/* Runs the steps of a block from `step`, which stands at the instruction pointer, and returns the first that has not
 * run. It stops at `end`, at the time `until`, and after any event in the memory. It returns NULL if a step's effect
 * cannot be known, after which the registers mean nothing. */
const struct pg_x86_step *pg_x86_machine_run(struct pg_x86_machine *machine, const struct pg_x86_step *step,
                                             const struct pg_x86_step *end, uint32_t until);
