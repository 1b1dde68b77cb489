/* The effect of an AArch64 instruction on control flow.
 *
 * Every instruction has four bytes, so only the branches need decoding. capstone 4 lacks those with pointer
 * authentication, and all that came later. */
#pragma once

#include "arch/arch.h"

enum { PG_A64_SIZE = 4 };

/* The `width` bits of an instruction that start at bit `low`, without and with a sign. */
static inline uint32_t pg_a64_field(uint32_t word, unsigned low, unsigned width)
{
    return word >> low & ((UINT32_C(1) << width) - 1);
}

static inline int64_t pg_a64_signed_field(uint32_t word, unsigned low, unsigned width)
{
    int64_t sign = INT64_C(1) << (width - 1);
    return (pg_a64_field(word, low, width) ^ sign) - sign;
}

static inline bool pg_a64_is_system_call(uint32_t word)
{
    return (word & 0xffe0001f) == 0xd4000001;
}

/* These keep the contracts of `decode` and `branch_distance` in struct pg_arch. */
struct pg_instruction pg_a64_decode(struct pg_str bytes);
bool pg_a64_branch_distance(struct pg_str instruction, enum pg_flow flow, int64_t *ret);
