/* Which registers an instruction of floating-point or NEON arithmetic uses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum pg_a64_destination { PG_A64_TO_VECTOR, PG_A64_TO_GENERAL, PG_A64_TO_FLAGS, PG_A64_TO_UNKNOWN };

struct pg_a64_vector_operands {
    uint64_t reads; /* a set as in machine.h; it may hold more than the instruction needs, but never less */
    enum pg_a64_destination destination;
    bool reads_general; /* the field Rn names a general register */
};

struct pg_a64_vector_operands pg_a64_vector_operands_of(uint32_t word);
