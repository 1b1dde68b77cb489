/* What the timing model needs to know of an x86-64 instruction. */
#pragma once

#include <Zydis/Zydis.h>

#include "record/software/x86_64/step.h"

/* Sets the `dependencies`, `loads` and `stores` of a step whose other members are set. */
void pg_x86_set_dependencies(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands,
                             struct pg_x86_step *step);
