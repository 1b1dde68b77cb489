/* A quicker pg_x86_decode for long runs of code. Most instructions are told by their opcode and the byte after it. It
 * remembers the result for each such form, and then needs no branch that the CPU could mispredict. */
#pragma once

#include "arch/arch.h"

struct pg_instruction pg_x86_decode_remembering(struct pg_str bytes);
