/* The classes are those of the architecture's tables of encodings. */
#include "record/software/aarch64/vector_operands.h"

#include "record/software/aarch64/machine.h"

/* The fields that name registers which are read, and the flags. */
enum { D = 1, N = 2, A = 4, M = 8, FLAGS = 16 };

static struct pg_a64_vector_operands reading(uint32_t word, unsigned sources, enum pg_a64_destination destination)
{
    static const unsigned fields[] = {PG_A64_RD, PG_A64_RN, PG_A64_RA, PG_A64_RM};
    uint64_t reads = sources & FLAGS ? UINT64_C(1) << PG_A64_FLAGS_BIT : 0;
    for (unsigned i = 0; i < PG_LENGTH(fields); i++)
        reads |= (uint64_t)(sources >> i & 1) << pg_a64_register(word, fields[i]);
    return (struct pg_a64_vector_operands){reads, destination, false};
}

static struct pg_a64_vector_operands from_general(uint32_t word, unsigned sources)
{
    struct pg_a64_vector_operands operands = reading(word, sources, PG_A64_TO_VECTOR);
    operands.reads_general = true;
    return operands;
}

/* Whether the operation, a number below 32, is in the set. */
static bool is_among(uint32_t operation, uint32_t set)
{
    return set >> operation & 1;
}

/* The operation is the rounding mode and the opcode together. Those that are left out convert between two vector
 * registers on the newest CPUs. */
static struct pg_a64_vector_operands of_conversion(uint32_t word)
{
    uint32_t operation = pg_a64_field(word, 16, 5);
    if (is_among(operation, 1U << 2 | 1U << 3 | 1U << 7))
        return from_general(word, 0);
    if (operation == 15) /* to the upper half */
        return from_general(word, D);
    bool gives_integer = (operation & 6) == 0 || is_among(operation, 1U << 4 | 1U << 5 | 1U << 6 | 1U << 14 | 1U << 30);
    return reading(word, N, gives_integer ? PG_A64_TO_GENERAL : PG_A64_TO_UNKNOWN);
}

static struct pg_a64_vector_operands of_floating_point(uint32_t word)
{
    enum { CONDITIONAL_COMPARISON = 1, TWO_SOURCES, SELECTION };
    if (pg_a64_bit(word, 24))
        return reading(word, N | M | A, PG_A64_TO_VECTOR);
    if (!pg_a64_bit(word, 21) || !pg_a64_field(word, 10, 6))
        return of_conversion(word);
    switch (pg_a64_field(word, 10, 2)) {
    case CONDITIONAL_COMPARISON: return reading(word, N | M | FLAGS, PG_A64_TO_FLAGS);
    case TWO_SOURCES: return reading(word, N | M, PG_A64_TO_VECTOR);
    case SELECTION: return reading(word, N | M | FLAGS, PG_A64_TO_VECTOR);
    default: break;
    }
    if (pg_a64_bit(word, 12)) /* an immediate */
        return reading(word, 0, PG_A64_TO_VECTOR);
    if (pg_a64_bit(word, 13)) /* a comparison, perhaps with zero */
        return reading(word, pg_a64_bit(word, 3) ? N : N | M, PG_A64_TO_FLAGS);
    return reading(word, N, pg_a64_bit(word, 14) ? PG_A64_TO_VECTOR : PG_A64_TO_UNKNOWN);
}

static struct pg_a64_vector_operands of_copy(uint32_t word)
{
    enum { REPEAT_LANE, REPEAT_GENERAL, INSERT_GENERAL = 3, EXTRACT_SIGNED = 5, EXTRACT = 7 };
    if (pg_a64_bit(word, 29))
        return reading(word, N | D, PG_A64_TO_VECTOR);
    switch (pg_a64_field(word, 11, 4)) {
    case REPEAT_LANE: return reading(word, N, PG_A64_TO_VECTOR);
    case REPEAT_GENERAL: return from_general(word, 0);
    case INSERT_GENERAL: return from_general(word, D);
    case EXTRACT_SIGNED:
    case EXTRACT: return reading(word, N, PG_A64_TO_GENERAL);
    default: return reading(word, 0, PG_A64_TO_UNKNOWN);
    }
}

static struct pg_a64_vector_operands of_table_lookup(uint32_t word)
{
    struct pg_a64_vector_operands operands = reading(word, N | M | D * pg_a64_field(word, 12, 1), PG_A64_TO_VECTOR);
    for (uint32_t i = 1; i <= pg_a64_field(word, 13, 2); i++)
        operands.reads |= UINT64_C(1) << (pg_a64_register(word, PG_A64_RN) + i) % PG_A64_REGISTERS;
    return operands;
}

/* The classes that have bit 21. An instruction reads its destination if it accumulates there, inserts bits there, or
 * narrows into its upper half. */
static unsigned sources_of_arithmetic(uint32_t word)
{
    bool is_upper = pg_a64_bit(word, 30);
    if (pg_a64_bit(word, 10)) { /* three registers of one shape */
        uint32_t operation = pg_a64_field(word, 11, 5);
        bool selects_bits = operation == 3 && pg_a64_bit(word, 29) && pg_a64_field(word, 22, 2);
        return N | M | (selects_bits || is_among(operation, 1U << 15 | 1U << 18 | 1U << 25 | 1U << 29) ? D : 0);
    }
    if (!pg_a64_bit(word, 11)) /* three of different shapes */
        return N | M | (is_among(pg_a64_field(word, 12, 4), 0xf20U | (is_upper ? 0x50U : 0)) ? D : 0);
    uint32_t narrowing = is_upper ? 1U << 18 | 1U << 19 | 1U << 20 | 1U << 22 | 1U << 23 : 0;
    switch (pg_a64_field(word, 17, 4)) {
    case 0: return N | (is_among(pg_a64_field(word, 12, 5), 1U << 3 | 1U << 6 | narrowing) ? D : 0); /* two registers */
    case 8: return N;                                                                                /* across lanes */
    default: return N | D;
    }
}

/* The classes that have bit 24. */
static unsigned sources_with_immediate(uint32_t word)
{
    if (!pg_a64_field(word, 19, 5)) { /* only an immediate, which some modes combine with the destination */
        uint32_t mode = pg_a64_field(word, 12, 4);
        return mode & 1 && mode < 12 ? D : 0;
    }
    uint32_t updating = 1U << 2 | 1U << 6 | 1U << 8 | (pg_a64_bit(word, 29) ? 1U << 10 : 0); /* among the shifts */
    return N | (is_among(pg_a64_field(word, 11, 5), updating | (pg_a64_bit(word, 30) ? 0xfU << 16 : 0)) ? D : 0);
}

struct pg_a64_vector_operands pg_a64_vector_operands_of(uint32_t word)
{
    if (pg_a64_bit(word, 28) && !pg_a64_bit(word, 30))
        return of_floating_point(word);
    if ((word & 0x8fe08400) == 0x0e000400)
        return of_copy(word);
    if ((word & 0xbfe08c00) == 0x0e000000)
        return of_table_lookup(word);
    if ((word & 0xbf208c00) == 0x0e000800 || (word & 0xbfe08400) == 0x2e000000) /* permutations and ext */
        return reading(word, N | M, PG_A64_TO_VECTOR);
    if ((word & 0x8f200000) == 0x0e200000)
        return reading(word, sources_of_arithmetic(word), PG_A64_TO_VECTOR);
    if ((word & 0x8f800400) == 0x0f000400)
        return reading(word, sources_with_immediate(word), PG_A64_TO_VECTOR);

    /* Cryptography may have a fourth register, and an operation by element may use a bit of Rm for the index. */
    struct pg_a64_vector_operands operands =
        reading(word, D | N | M | (pg_a64_bit(word, 31) ? A : 0), PG_A64_TO_VECTOR);
    if (pg_a64_bit(word, 24))
        operands.reads |= UINT64_C(1) << pg_a64_field(word, PG_A64_RM, 4);
    return operands;
}
