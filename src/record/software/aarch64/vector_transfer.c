/* NEON's loads and stores of structures: ld1 to ld4, st1 to st4, and ld1r to ld4r. The members of a structure lie one
 * after the other in memory, and in one lane of consecutive registers. */
#include "record/software/aarch64/groups.h"

enum { MAX_REGISTERS = 4 };

struct structure_form {
    size_t registers, members; /* the first is a multiple of the second, and 0 if the instruction is unknown */
    size_t member_size, first_lane, lanes;
    size_t width;     /* the bytes of a register that a load fills; 0 if it keeps the other lanes */
    bool is_repeated; /* one structure goes into every lane */
};

static struct structure_form whole_registers(uint32_t word)
{
    static const uint8_t registers[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    uint32_t operation = pg_a64_field(word, 12, 4);
    size_t width = pg_a64_bit(word, 30) ? 16 : 8, size = (size_t)1 << pg_a64_field(word, 10, 2);
    size_t count = pg_a64_bit(word, 21) ? 0 : registers[operation];
    return (struct structure_form){count, operation & 2 ? 1 : count, size, 0, width / size, width, false};
}

static struct structure_form one_lane(uint32_t word)
{
    enum { WORD_OR_DOUBLE = 2, REPEATED = 3 };
    size_t count = 1 + 2 * pg_a64_field(word, 13, 1) + pg_a64_field(word, 21, 1);
    uint32_t scale = pg_a64_field(word, 14, 2), byte = pg_a64_field(word, 30, 1) << 3 | pg_a64_field(word, 10, 3);
    if (scale == REPEATED)
        return (struct structure_form){pg_a64_bit(word, 22) ? count : 0, count, (size_t)1 << (byte & 3), 0, 1,
                                       pg_a64_bit(word, 30) ? 16 : 8,    true};
    scale += scale == WORD_OR_DOUBLE && byte & 1;
    return (struct structure_form){count, count, (size_t)1 << scale, byte >> scale, 1, 0, false};
}

static uint32_t register_number(uint32_t word, size_t index)
{
    return (uint32_t)((pg_a64_register(word, PG_A64_RD) + index) % PG_A64_REGISTERS);
}

static void copy_members(struct pg_a64_machine *machine, uint32_t word, struct structure_form form, uint8_t *memory,
                         bool is_load)
{
    for (size_t first = 0; first < form.registers; first += form.members) {
        for (size_t lane = form.first_lane; lane < form.first_lane + form.lanes; lane++) {
            for (size_t member = 0; member < form.members; member++, memory += form.member_size) {
                uint8_t *place =
                    machine->registers.vectors[register_number(word, first + member)] + lane * form.member_size;
                memcpy(is_load ? place : memory, is_load ? memory : place, form.member_size);
            }
        }
    }
}

static void complete_registers(struct pg_a64_machine *machine, uint32_t word, struct structure_form form)
{
    for (size_t i = 0; i < form.registers; i++) {
        uint8_t *vector = machine->registers.vectors[register_number(word, i)];
        for (size_t at = form.member_size; form.is_repeated && at < form.width; at++)
            vector[at] = vector[at - form.member_size];
        if (form.width)
            memset(vector + form.width, 0, PG_A64_VECTOR_SIZE - form.width);
        pg_a64_define_vector(machine, register_number(word, i));
    }
}

enum pg_run_end pg_a64_run_structure_transfer(struct pg_a64_machine *machine, uint32_t word)
{
    struct structure_form form = pg_a64_bit(word, 24) ? one_lane(word) : whole_registers(word);
    bool is_load = pg_a64_bit(word, 22), updates = pg_a64_bit(word, 23);
    if (!form.registers || (!updates && pg_a64_register(word, PG_A64_RM)))
        return PG_RUN_BLOCKED;
    for (size_t i = 0; i < form.registers; i++)
        if (!(is_load && form.width) && !pg_a64_knows(machine, register_number(word, i)))
            return PG_RUN_NEEDS_REGISTERS;

    uint8_t memory[MAX_REGISTERS * PG_A64_VECTOR_SIZE];
    size_t size = form.registers * form.lanes * form.member_size;
    uint64_t *base = pg_a64_or_stack(machine, word, PG_A64_RN);
    if (!pg_a64_load(machine, *base, memory, size))
        return PG_RUN_BLOCKED;
    copy_members(machine, word, form, memory, is_load);
    if (is_load)
        complete_registers(machine, word, form);
    else
        pg_a64_store(machine, *base, memory, size);
    if (updates)
        *base += pg_a64_register(word, PG_A64_RM) == PG_A64_SP_OR_ZERO ? size : pg_a64_read(machine, word, PG_A64_RM);
    return PG_A64_WENT_ON;
}
