/* Decides which instructions are safe to run inside profgen, and rewrites them for that. */
#pragma once

#include <Zydis/Zydis.h>

#include "record/software/x86_64/step.h"

/* An instruction is safe if it touches nothing but registers and one explicit memory operand of limited size. If so,
 * this sets `form` and the members of `step` about native runs and vector registers, adds to its `needs`, and returns
 * true. `bytes` are those that the instruction and its operands were decoded from. */
bool pg_x86_make_native_form(const uint8_t *bytes, const ZydisDecodedInstruction *instruction,
                             const ZydisDecodedOperand *operands, struct pg_x86_step *step,
                             struct pg_x86_native_form *form);

/* Compilers make all zeros or all ones by combining a register with itself, whatever it holds. */
bool pg_x86_ignores_its_sources(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands);
