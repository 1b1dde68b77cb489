#include "record/software/aarch64/machine.h"

enum { UNTAGGED_BITS = 56 };

bool pg_a64_condition_holds(const struct pg_a64_machine *machine, uint32_t condition)
{
    uint64_t flags = machine->registers.flags;
    bool negative = flags & PG_A64_NEGATIVE, zero = flags & PG_A64_ZERO;
    bool carry = flags & PG_A64_CARRY, overflow = flags & PG_A64_OVERFLOW;

    /* An odd condition is the opposite of the one before it, except that the last two always hold. */
    const bool holds[] = {
        zero, carry, negative, overflow, carry && !zero, negative == overflow, negative == overflow && !zero};
    return condition / 2 >= PG_LENGTH(holds) || holds[condition / 2] != (condition & 1);
}

uint64_t pg_a64_strip_signature(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link)); /* xpaclri, which does nothing on a CPU that signs nothing */
    return link;
}

bool pg_a64_load(struct pg_a64_machine *machine, uint64_t address, void *bytes, size_t size)
{
    return pg_memory_copy_read(&machine->memory, pg_a64_low_bits(address, UNTAGGED_BITS), bytes, size) == size;
}

bool pg_a64_store(struct pg_a64_machine *machine, uint64_t address, const void *bytes, size_t size)
{
    return pg_memory_copy_write(&machine->memory, pg_a64_low_bits(address, UNTAGGED_BITS), bytes, size) == size;
}
