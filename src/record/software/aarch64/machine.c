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
    address = machine->accessed = pg_a64_low_bits(address, UNTAGGED_BITS);
    const uint8_t *copy = pg_memory_copy_shortcut(&machine->memory, address, size, false);
    if (copy)
        memcpy(bytes, copy, size);
    return copy || pg_memory_copy_read(&machine->memory, address, bytes, size) == size;
}

bool pg_a64_store(struct pg_a64_machine *machine, uint64_t address, const void *bytes, size_t size)
{
    address = machine->accessed = pg_a64_low_bits(address, UNTAGGED_BITS);
    uint8_t *copy = pg_memory_copy_shortcut(&machine->memory, address, size, true);
    if (copy)
        memcpy(copy, bytes, size);
    return copy || pg_memory_copy_write(&machine->memory, address, bytes, size) == size;
}

bool pg_a64_store_unknown(struct pg_a64_machine *machine, uint64_t address, size_t size)
{
    machine->accessed = pg_a64_low_bits(address, UNTAGGED_BITS);
    return pg_memory_copy_note_write(&machine->memory, machine->accessed, size, false);
}

bool pg_a64_load_unknown(struct pg_a64_machine *machine, uint32_t vector)
{
    bool met_unknown = machine->memory.met_unknown;
    machine->memory.met_unknown = false;
    machine->unknown |= UINT64_C(1) << vector;
    return met_unknown;
}
