/* Loads and stores of one or two registers, and atomic operations. No other thread uses the copy of the memory, so an
 * exclusive store always succeeds. */
#include "record/software/aarch64/groups.h"

/* How one register goes to or from memory. */
struct transfer {
    size_t size;
    bool is_load, is_vector;
    unsigned signed_width; /* 32 or 64 if a loaded value is extended with its sign to that width, otherwise 0 */
};

static enum pg_run_end outcome(bool reached_memory)
{
    return reached_memory ? PG_A64_WENT_ON : PG_RUN_BLOCKED;
}

/* `field` says where the instruction names the register. */
static enum pg_run_end move(struct pg_a64_machine *machine, uint32_t word, unsigned field, struct transfer transfer,
                            uint64_t address)
{
    if (transfer.is_vector) {
        uint32_t number = pg_a64_register(word, field);
        uint8_t *vector = machine->registers.vectors[number];
        if (!transfer.is_load)
            return outcome(pg_a64_knows(machine, number) ? pg_a64_store(machine, address, vector, transfer.size)
                                                         : pg_a64_store_unknown(machine, address, transfer.size));
        memset(vector, 0, PG_A64_VECTOR_SIZE);
        pg_a64_define_vector(machine, number);
        return outcome(pg_a64_load(machine, address, vector, transfer.size) || pg_a64_load_unknown(machine, number));
    }
    uint64_t value = transfer.is_load ? 0 : pg_a64_read(machine, word, field);
    if (!transfer.is_load)
        return outcome(pg_a64_store(machine, address, &value, transfer.size));
    if (!pg_a64_load(machine, address, &value, transfer.size))
        return PG_RUN_BLOCKED;
    if (transfer.signed_width)
        value = pg_a64_low_bits(pg_a64_sign_extend(value, 8 * (unsigned)transfer.size), transfer.signed_width);
    pg_a64_write(machine, word, field, value);
    return PG_A64_WENT_ON;
}

static enum pg_run_end move_two(struct pg_a64_machine *machine, uint32_t word, struct transfer transfer,
                                uint64_t address)
{
    if (transfer.is_load && pg_a64_register(word, PG_A64_RD) == pg_a64_register(word, PG_A64_RA))
        return PG_RUN_BLOCKED;
    enum pg_run_end end = move(machine, word, PG_A64_RD, transfer, address);
    return end == PG_A64_WENT_ON ? move(machine, word, PG_A64_RA, transfer, address + transfer.size) : end;
}

/* The architecture does not say what happens if a register is both transferred and updated as the base. */
static bool is_also_base(uint32_t word, unsigned field)
{
    uint32_t base = pg_a64_register(word, PG_A64_RN);
    return !pg_a64_bit(word, 26) && base != PG_A64_SP_OR_ZERO && base == pg_a64_register(word, field);
}

/* The usual fields of size and direction. The size is 0 for a prefetch. */
static struct transfer transfer_of(uint32_t word)
{
    enum { STORE, LOAD, LOAD_SIGNED_64, LOAD_SIGNED_32 };
    uint32_t operation = pg_a64_field(word, 22, 2);
    size_t size = (size_t)1 << (word >> 30);
    if (pg_a64_bit(word, 26))
        return (struct transfer){operation > LOAD ? PG_A64_VECTOR_SIZE : size, operation & LOAD, true, 0};
    if (operation <= LOAD)
        return (struct transfer){size, operation == LOAD, false, 0};
    return (struct transfer){size % 8, true, false, operation == LOAD_SIGNED_64 ? 64 : 32};
}

static enum pg_run_end move_one(struct pg_a64_machine *machine, uint32_t word, uint64_t offset)
{
    struct transfer transfer = transfer_of(word);
    uint64_t address = *pg_a64_or_stack(machine, word, PG_A64_RN) + offset;
    return transfer.size ? move(machine, word, PG_A64_RD, transfer, address) : PG_A64_WENT_ON;
}

static enum pg_run_end move_one_with_short_offset(struct pg_a64_machine *machine, uint32_t word)
{
    uint64_t offset = (uint64_t)pg_a64_signed_field(word, 12, 9);
    if (!pg_a64_bit(word, 10))
        return move_one(machine, word, offset);
    if (is_also_base(word, PG_A64_RD))
        return PG_RUN_BLOCKED;
    enum pg_run_end end = move_one(machine, word, pg_a64_bit(word, 11) ? offset : 0);
    *pg_a64_or_stack(machine, word, PG_A64_RN) += offset;
    return end;
}

static enum pg_run_end move_one_with_index(struct pg_a64_machine *machine, uint32_t word)
{
    uint64_t index = pg_a64_extend(pg_a64_read(machine, word, PG_A64_RM), pg_a64_field(word, 13, 3));
    return move_one(machine, word, pg_a64_bit(word, 12) ? index * transfer_of(word).size : index);
}

static enum pg_run_end load_literal(struct pg_a64_machine *machine, uint32_t word)
{
    enum { SIGNED_WORD = 2, PREFETCH = 3 };
    uint32_t operation = word >> 30;
    struct transfer transfer = {(size_t)4 << operation, true, pg_a64_bit(word, 26), 0};
    if (operation == PREFETCH)
        return PG_A64_WENT_ON;
    if (operation == SIGNED_WORD && !transfer.is_vector)
        transfer = (struct transfer){4, true, false, 64};
    return move(machine, word, PG_A64_RD, transfer,
                machine->registers.pc + (uint64_t)pg_a64_signed_field(word, 5, 19) * PG_A64_SIZE);
}

static enum pg_run_end move_pair(struct pg_a64_machine *machine, uint32_t word)
{
    enum { SIGNED_WORDS = 1, UNPRIVILEGED = 3, UPDATES_AFTERWARDS = 1 };
    uint32_t operation = word >> 30, mode = pg_a64_field(word, 23, 2);
    struct transfer transfer = {(size_t)4 << operation, pg_a64_bit(word, 22), pg_a64_bit(word, 26), 0};
    bool updates = mode & 1;
    if (!transfer.is_vector) {
        transfer.size = (size_t)4 << operation / 2;
        transfer.signed_width = operation == SIGNED_WORDS ? 64 : 0;
    }
    if (operation == UNPRIVILEGED || (transfer.signed_width && !transfer.is_load) ||
        (updates && (is_also_base(word, PG_A64_RD) || is_also_base(word, PG_A64_RA))))
        return PG_RUN_BLOCKED;
    uint64_t *base = pg_a64_or_stack(machine, word, PG_A64_RN);
    uint64_t offset = (uint64_t)pg_a64_signed_field(word, 15, 7) * transfer.size;
    enum pg_run_end end = move_two(machine, word, transfer, *base + (mode == UPDATES_AFTERWARDS ? 0 : offset));
    *base += updates ? offset : 0;
    return end;
}

static enum pg_run_end load_through_signed_pointer(struct pg_a64_machine *machine, uint32_t word)
{
    bool updates = pg_a64_bit(word, 11);
    uint64_t *base = pg_a64_or_stack(machine, word, PG_A64_RN);
    uint64_t address = pg_a64_strip_signature(*base) +
                       8 * pg_a64_sign_extend(pg_a64_field(word, 22, 1) << 9 | pg_a64_field(word, 12, 9), 10);
    if (updates && is_also_base(word, PG_A64_RD))
        return PG_RUN_BLOCKED;
    *base = updates ? address : *base;
    return move(machine, word, PG_A64_RD, (struct transfer){8, true, false, 0}, address);
}

static enum pg_run_end update_atomically(struct pg_a64_machine *machine, uint32_t word)
{
    enum { ADD, CLEAR, FLIP, SET, SIGNED_MAX, SIGNED_MIN, MAX, MIN, SWAP, ONLY_LOAD = 12 };
    unsigned width = 8U << (word >> 30);
    uint64_t address = *pg_a64_or_stack(machine, word, PG_A64_RN), old = 0, result;
    uint64_t operand = pg_a64_low_bits(pg_a64_read(machine, word, PG_A64_RM), width);
    if (!pg_a64_load(machine, address, &old, width / 8))
        return PG_RUN_BLOCKED;
    bool is_less = (int64_t)pg_a64_sign_extend(old, width) < (int64_t)pg_a64_sign_extend(operand, width);
    switch (pg_a64_field(word, 12, 4)) {
    case ADD: result = old + operand; break;
    case CLEAR: result = old & ~operand; break;
    case FLIP: result = old ^ operand; break;
    case SET: result = old | operand; break;
    case SIGNED_MAX: result = is_less ? operand : old; break;
    case SIGNED_MIN: result = is_less ? old : operand; break;
    case MAX: result = PG_MAX(old, operand); break;
    case MIN: result = PG_MIN(old, operand); break;
    case SWAP: result = operand; break;
    case ONLY_LOAD: result = old; break;
    default: return PG_RUN_BLOCKED;
    }
    pg_a64_write(machine, word, PG_A64_RD, old);
    return outcome(pg_a64_store(machine, address, &result, width / 8));
}

/* With a count of 2, each of the two fields names an even register and stands for the next one too. */
static enum pg_run_end compare_and_swap(struct pg_a64_machine *machine, uint32_t word, size_t size, uint32_t count)
{
    const uint32_t next_registers = 1U << PG_A64_RM | 1U << PG_A64_RD;
    uint64_t address = *pg_a64_or_stack(machine, word, PG_A64_RN), old[2] = {0}, wanted[2];
    bool is_equal = true;
    if (count == 2 && word & next_registers)
        return PG_RUN_BLOCKED;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t own = word + i * next_registers;
        if (!pg_a64_load(machine, address + i * size, &old[i], size))
            return PG_RUN_BLOCKED;
        is_equal &= old[i] == pg_a64_low_bits(pg_a64_read(machine, own, PG_A64_RM), 8 * (unsigned)size);
        wanted[i] = pg_a64_read(machine, own, PG_A64_RD);
    }
    for (uint32_t i = 0; i < count; i++) {
        pg_a64_write(machine, word + i * next_registers, PG_A64_RM, old[i]);
        if (is_equal)
            pg_a64_store(machine, address + i * size, &wanted[i], size);
    }
    return PG_A64_WENT_ON;
}

/* Exclusive and ordered transfers, and compare-and-swap. */
static enum pg_run_end synchronize(struct pg_a64_machine *machine, uint32_t word)
{
    struct transfer transfer = {(size_t)1 << (word >> 30), pg_a64_bit(word, 22), false, 0};
    bool is_exclusive = !pg_a64_bit(word, 23), has_two = pg_a64_bit(word, 21);
    if (has_two && !is_exclusive)
        return compare_and_swap(machine, word, transfer.size, 1);
    if (has_two && !pg_a64_bit(word, 31))
        return compare_and_swap(machine, word, 4 * transfer.size, 2);
    uint64_t address = *pg_a64_or_stack(machine, word, PG_A64_RN);
    enum pg_run_end end =
        has_two ? move_two(machine, word, transfer, address) : move(machine, word, PG_A64_RD, transfer, address);
    if (is_exclusive && !transfer.is_load)
        pg_a64_write(machine, word, PG_A64_RM, 0);
    return end;
}

enum pg_run_end pg_a64_run_transfer(struct pg_a64_machine *machine, uint32_t word)
{
    if ((word & 0x3b000000) == 0x39000000)
        return move_one(machine, word, pg_a64_field(word, 10, 12) * transfer_of(word).size);
    if ((word & 0x3a000000) == 0x28000000)
        return move_pair(machine, word);
    if ((word & 0x3b200000) == 0x38000000 || (word & 0x3f200c00) == 0x19000000)
        return move_one_with_short_offset(machine, word);
    if ((word & 0x3b204c00) == 0x38204800)
        return move_one_with_index(machine, word);
    if ((word & 0x3b000000) == 0x18000000)
        return load_literal(machine, word);
    if ((word & 0x3f000000) == 0x08000000)
        return synchronize(machine, word);
    if ((word & 0x3f200c00) == 0x38200000)
        return update_atomically(machine, word);
    if ((word & 0xff200400) == 0xf8200400)
        return load_through_signed_pointer(machine, word);
    return (word & 0xbe000000) == 0x0c000000 ? pg_a64_run_structure_transfer(machine, word) : PG_RUN_BLOCKED;
}
