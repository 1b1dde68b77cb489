/* For tests that compare the emulator with the CPU. */
#pragma once

#include "record/software/aarch64/machine.h"

struct pg_a64_machine *pg_emulator_a64_machine(struct pg_emulator *emulator);
