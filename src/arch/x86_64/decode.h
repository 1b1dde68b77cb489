/* The length of an x86-64 instruction and its effect on control flow.
 *
 * capstone 4 fails on most AVX-512, AMX and APX encodings, Zydis 4.0 fails on APX, and one wrong boundary silently
 * changes counts. Lengths follow from the structure of an encoding, so this also sizes instructions that are newer
 * than it is. */
#pragma once

#include "arch/arch.h"

/* These keep the contracts of `decode` and `branch_distance` in struct pg_arch. */
struct pg_instruction pg_x86_decode(struct pg_str bytes);
bool pg_x86_branch_distance(struct pg_str instruction, enum pg_flow flow, int64_t *ret);

/* Whether the byte is an opcode's last, and not a prefix or an escape to further opcodes. */
bool pg_x86_is_whole_opcode(bool is_after_0f, uint8_t byte);
