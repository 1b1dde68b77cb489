/* Floating-point and NEON arithmetic, which the CPU itself carries out. */
#include "record/software/aarch64/groups.h"
#include "record/software/aarch64/native.h"
#include "record/software/aarch64/vector_operands.h"

static uint32_t with_first_register(uint32_t word, unsigned field)
{
    return word & ~((uint32_t)(PG_A64_REGISTERS - 1) << field);
}

enum pg_run_end pg_a64_run_vector(struct pg_a64_machine *machine, uint32_t word)
{
    struct pg_a64_vector_operands operands = pg_a64_vector_operands_of(word);
    if (operands.destination == PG_A64_TO_UNKNOWN)
        return PG_RUN_BLOCKED;
    if (operands.reads & machine->unknown) {
        if (operands.destination != PG_A64_TO_VECTOR)
            return PG_RUN_NEEDS_REGISTERS;

        /* The instruction is left out and its result is unknown too, so a loop that only computes can be followed. */
        pg_a64_define_vector(machine, pg_a64_register(word, PG_A64_RD));
        machine->unknown |= UINT64_C(1) << pg_a64_register(word, PG_A64_RD) | UINT64_C(1) << PG_A64_FLOAT_STATUS_BIT;
        return PG_A64_WENT_ON;
    }

    uint32_t native = operands.reads_general ? with_first_register(word, PG_A64_RN) : word;
    native = operands.destination == PG_A64_TO_GENERAL ? with_first_register(native, PG_A64_RD) : native;
    uint64_t general = operands.reads_general ? pg_a64_read(machine, word, PG_A64_RN) : 0;
    if (!pg_a64_native_run(machine->native, native, &machine->registers, &general))
        return PG_RUN_BLOCKED;
    if (operands.destination == PG_A64_TO_VECTOR)
        pg_a64_define_vector(machine, pg_a64_register(word, PG_A64_RD));
    else if (operands.destination == PG_A64_TO_GENERAL)
        pg_a64_write(machine, word, PG_A64_RD, general);
    else
        pg_a64_set_flags(machine, machine->registers.flags);
    return PG_A64_WENT_ON;
}
