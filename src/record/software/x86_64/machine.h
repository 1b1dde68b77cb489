/* The state of an emulated x86-64 thread, and the effect of one step on it. */
#pragma once

#include "record/software/memory_copy.h"
#include "record/software/x86_64/step.h"

struct pg_x86_machine {
    struct pg_memory_copy memory;
    struct pg_native *native;
    struct pg_x86_registers *registers; /* those of `native` */
};

enum pg_x86_effect { PG_EFFECT_UNKNOWN, PG_EFFECT_WENT_ON, PG_EFFECT_BRANCHED };

/* Runs the step that stands at the instruction pointer. A native one must have been loaded into `slot`. After
 * PG_EFFECT_UNKNOWN the registers mean nothing. */
enum pg_x86_effect pg_x86_machine_step(struct pg_x86_machine *machine, const struct pg_x86_step *step, uint32_t slot);
