/* The four instructions of SVE with which glibc copies and fills short runs of bytes: cntb, whilelo, ld1b and st1b.
 * Without them, every call of memcpy would end a window on a CPU that has SVE. */
#include "record/software/aarch64/groups.h"

static enum pg_run_end select_while_lower(struct pg_a64_machine *machine, uint32_t word)
{
    struct pg_a64_scalable *scalable = &machine->scalable;
    unsigned width = pg_a64_bit(word, 12) ? 64 : 32;
    uint64_t first = pg_a64_low_bits(pg_a64_read(machine, word, PG_A64_RN), width);
    uint64_t end = pg_a64_low_bits(pg_a64_read(machine, word, PG_A64_RM), width);
    uint32_t predicate = pg_a64_field(word, 0, 4),
             count = end > first ? (uint32_t)PG_MIN(end - first, scalable->size) : 0;
    scalable->active_bytes[predicate] = count;
    scalable->known_predicates |= 1U << predicate;
    pg_a64_set_flags(machine, (count ? PG_A64_NEGATIVE : PG_A64_ZERO) | (count < scalable->size ? PG_A64_CARRY : 0));
    return PG_A64_WENT_ON;
}

/* The first 16 bytes of a scalable vector are the NEON register of its number. */
static enum pg_run_end move_bytes(struct pg_a64_machine *machine, uint32_t word, bool is_load)
{
    struct pg_a64_scalable *scalable = &machine->scalable;
    uint32_t predicate = pg_a64_field(word, 10, 3), number = pg_a64_register(word, PG_A64_RD);
    uint32_t count = scalable->active_bytes[predicate];
    uint64_t address =
        *pg_a64_or_stack(machine, word, PG_A64_RN) + (uint64_t)pg_a64_signed_field(word, 16, 4) * scalable->size;
    uint8_t *whole = scalable->vectors[number], *neon = machine->registers.vectors[number];
    if (!(scalable->known_predicates >> predicate & 1))
        return PG_RUN_BLOCKED;
    if (is_load) {
        memset(whole, 0, scalable->size);
        if (!pg_a64_load(machine, address, whole, count))
            return PG_RUN_BLOCKED;
        memcpy(neon, whole, PG_A64_VECTOR_SIZE);
        pg_a64_define_vector(machine, number);
        scalable->whole_vectors |= 1U << number;
        return PG_A64_WENT_ON;
    }
    if (count > PG_A64_VECTOR_SIZE && !(scalable->whole_vectors >> number & 1))
        return PG_RUN_BLOCKED;
    if (!pg_a64_knows(machine, number))
        return PG_RUN_NEEDS_REGISTERS;
    return pg_a64_store(machine, address, count > PG_A64_VECTOR_SIZE ? whole : neon, count) ? PG_A64_WENT_ON
                                                                                            : PG_RUN_BLOCKED;
}

enum pg_run_end pg_a64_run_scalable(struct pg_a64_machine *machine, uint32_t word)
{
    if (!machine->scalable.size)
        return PG_RUN_BLOCKED;
    if ((word & 0xfff0ffe0) == 0x0420e3e0) { /* cntb, with a factor */
        pg_a64_write(machine, word, PG_A64_RD, (uint64_t)machine->scalable.size * (pg_a64_field(word, 16, 4) + 1));
        return PG_A64_WENT_ON;
    }
    if ((word & 0xffe0ec10) == 0x25200c00)
        return select_while_lower(machine, word);
    if ((word & 0xfff0e000) == 0xa400a000)
        return move_bytes(machine, word, true);
    return (word & 0xfff0e000) == 0xe400e000 ? move_bytes(machine, word, false) : PG_RUN_BLOCKED;
}
