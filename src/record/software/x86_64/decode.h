/* Decodes x86-64 instructions, with Zydis, into the emulator's steps. */
#pragma once

#include "record/software/x86_64/step.h"

/* Decodes the instruction at the start of `code`. Sets `form` if the action is PG_DO_NATIVE. For PG_DO_STOP, which
 * invalid and truncated instructions give too, the whole result is zero. */
struct pg_x86_step pg_x86_decode_step(struct pg_str code, struct pg_x86_native_form *form);
