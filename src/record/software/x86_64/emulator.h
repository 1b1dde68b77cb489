/* For tests that compare the emulator with the CPU. */
#pragma once

#include "record/software/emulator.h"
#include "record/software/x86_64/native.h"

const struct pg_x86_registers *pg_emulator_x86_registers(const struct pg_emulator *emulator);
