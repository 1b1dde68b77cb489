/* Integer arithmetic. */
#include "record/software/aarch64/groups.h"

enum { PAGE_BITS = 12 };
enum logic { AND, OR, EXCLUSIVE_OR, AND_WITH_FLAGS };
enum shift { LEFT, RIGHT, RIGHT_WITH_SIGN, ROTATE };

/* That of the operation: 32 or 64. */
static unsigned width_of(uint32_t word)
{
    return pg_a64_bit(word, 31) ? 64 : 32;
}

static enum pg_run_end finish(struct pg_a64_machine *machine, uint32_t word, uint64_t result)
{
    pg_a64_write(machine, word, PG_A64_RD, pg_a64_low_bits(result, width_of(word)));
    return PG_A64_WENT_ON;
}

static enum pg_run_end finish_or_set_stack(struct pg_a64_machine *machine, uint32_t word, uint64_t result)
{
    *pg_a64_or_stack(machine, word, PG_A64_RD) = pg_a64_low_bits(result, width_of(word));
    return PG_A64_WENT_ON;
}

/* The amount is below the width. */
static uint64_t shifted(uint64_t value, enum shift shift, unsigned amount, unsigned width)
{
    value = pg_a64_low_bits(value, width);
    switch (shift) {
    case LEFT: return value << amount;
    case RIGHT: return value >> amount;
    case RIGHT_WITH_SIGN: return (uint64_t)((int64_t)pg_a64_sign_extend(value, width) >> amount);
    default: return pg_a64_low_bits(value >> amount | value << (width - amount) % width, width);
    }
}

static uint64_t flags_of(uint64_t result, unsigned width)
{
    return (result >> (width - 1) & 1) * PG_A64_NEGATIVE | (pg_a64_low_bits(result, width) ? 0 : PG_A64_ZERO);
}

/* Bit 30 of the instruction makes it a subtraction, and bit 29 has it set the flags. */
static uint64_t add_with_carry(struct pg_a64_machine *machine, uint32_t word, uint64_t a, uint64_t b, bool carry)
{
    unsigned width = width_of(word);
    b = pg_a64_bit(word, 30) ? ~b : b;
    unsigned __int128 wide = (unsigned __int128)pg_a64_low_bits(a, width) + pg_a64_low_bits(b, width) + carry;
    uint64_t sum = (uint64_t)wide, overflows = (a ^ sum) & (b ^ sum);
    if (pg_a64_bit(word, 29))
        pg_a64_set_flags(machine, flags_of(sum, width) | (wide >> width ? PG_A64_CARRY : 0) |
                                      (overflows >> (width - 1) & 1) * PG_A64_OVERFLOW);
    return sum;
}

static uint64_t add(struct pg_a64_machine *machine, uint32_t word, uint64_t a, uint64_t b)
{
    return add_with_carry(machine, word, a, b, pg_a64_bit(word, 30));
}

/* The forms that may use the stack pointer. */
static enum pg_run_end add_to_register_or_stack(struct pg_a64_machine *machine, uint32_t word, uint64_t operand)
{
    uint64_t sum = add(machine, word, *pg_a64_or_stack(machine, word, PG_A64_RN), operand);
    return pg_a64_bit(word, 29) ? finish(machine, word, sum) : finish_or_set_stack(machine, word, sum);
}

static uint64_t combine(struct pg_a64_machine *machine, uint32_t word, uint64_t operand)
{
    enum logic logic = (enum logic)pg_a64_field(word, 29, 2);
    uint64_t first = pg_a64_read(machine, word, PG_A64_RN);
    if (logic == AND_WITH_FLAGS)
        pg_a64_set_flags(machine, flags_of(first & operand, width_of(word)));
    return logic == OR ? first | operand : logic == EXCLUSIVE_OR ? first ^ operand : first & operand;
}

/* The immediate is a run of ones that is rotated within an element, which repeats. */
static enum pg_run_end combine_with_pattern(struct pg_a64_machine *machine, uint32_t word)
{
    uint32_t size_marks = pg_a64_field(word, 22, 1) << 6 | pg_a64_field(~word, 10, 6);
    unsigned element = 1U << (31 - __builtin_clz(size_marks | 1)),
             ones = (pg_a64_field(word, 10, 6) & (element - 1)) + 1;
    if (ones == element || element > width_of(word))
        return PG_RUN_BLOCKED;
    uint64_t pattern =
        shifted(pg_a64_low_bits(UINT64_MAX, ones), ROTATE, pg_a64_field(word, 16, 6) & (element - 1), element);
    for (; element < 64; element *= 2)
        pattern |= pattern << element;
    uint64_t result = combine(machine, word, pattern);
    return pg_a64_field(word, 29, 2) == AND_WITH_FLAGS ? finish(machine, word, result)
                                                       : finish_or_set_stack(machine, word, result);
}

static enum pg_run_end move_16_bits(struct pg_a64_machine *machine, uint32_t word)
{
    enum { INVERTED, UNALLOCATED, ALONE, INSERTED };
    unsigned place = 16 * pg_a64_field(word, 21, 2);
    uint64_t value = (uint64_t)pg_a64_field(word, 5, 16) << place;
    switch (place < width_of(word) ? pg_a64_field(word, 29, 2) : UNALLOCATED) {
    case INVERTED: return finish(machine, word, ~value);
    case ALONE: return finish(machine, word, value);
    case INSERTED:
        return finish(machine, word, (pg_a64_read(machine, word, PG_A64_RD) & ~(UINT64_C(0xffff) << place)) | value);
    default: return PG_RUN_BLOCKED;
    }
}

/* Moves a field down to bit 0 or, if its last bit is below the rotation, up from there. Shifts are such moves too. */
static enum pg_run_end move_field(struct pg_a64_machine *machine, uint32_t word)
{
    enum { WITH_SIGN, INSERTED, WITH_ZEROS };
    unsigned width = width_of(word), rotation = pg_a64_field(word, 16, 6), last = pg_a64_field(word, 10, 6);
    if (rotation >= width || last >= width)
        return PG_RUN_BLOCKED;
    unsigned from = last >= rotation ? rotation : 0, to = last >= rotation ? 0 : width - rotation;
    unsigned size = last - from + 1;
    uint64_t field = pg_a64_low_bits(pg_a64_read(machine, word, PG_A64_RN) >> from, size);
    uint64_t rest = pg_a64_read(machine, word, PG_A64_RD) & ~(pg_a64_low_bits(UINT64_MAX, size) << to);
    switch (pg_a64_field(word, 29, 2)) {
    case WITH_SIGN: return finish(machine, word, pg_a64_sign_extend(field, size) << to);
    case INSERTED: return finish(machine, word, rest | field << to);
    case WITH_ZEROS: return finish(machine, word, field << to);
    default: return PG_RUN_BLOCKED;
    }
}

static enum pg_run_end extract_from_pair(struct pg_a64_machine *machine, uint32_t word)
{
    unsigned width = width_of(word), lowest = pg_a64_field(word, 10, 6);
    if (pg_a64_field(word, 29, 2) || lowest >= width)
        return PG_RUN_BLOCKED;
    unsigned __int128 pair = (unsigned __int128)pg_a64_read(machine, word, PG_A64_RN) << width |
                             pg_a64_low_bits(pg_a64_read(machine, word, PG_A64_RM), width);
    return finish(machine, word, (uint64_t)(pair >> lowest));
}

static enum pg_run_end compute_address(struct pg_a64_machine *machine, uint32_t word)
{
    unsigned unit = pg_a64_bit(word, 31) ? PAGE_BITS : 0;
    uint64_t distance = (uint64_t)pg_a64_signed_field(word, 5, 19) << 2 | pg_a64_field(word, 29, 2);
    pg_a64_write(machine, word, PG_A64_RD, ((machine->registers.pc >> unit) + distance) << unit);
    return PG_A64_WENT_ON;
}

enum pg_run_end pg_a64_run_with_immediate(struct pg_a64_machine *machine, uint32_t word)
{
    switch (pg_a64_field(word, 23, 3)) {
    case 0:
    case 1: return compute_address(machine, word);
    case 2:
        return add_to_register_or_stack(machine, word, pg_a64_field(word, 10, 12) << (pg_a64_bit(word, 22) ? 12 : 0));
    case 4: return combine_with_pattern(machine, word);
    case 5: return move_16_bits(machine, word);
    case 6: return move_field(machine, word);
    case 7: return extract_from_pair(machine, word);
    default: return PG_RUN_BLOCKED; /* memory tags, minimum and maximum */
    }
}

static enum pg_run_end run_with_shifted_register(struct pg_a64_machine *machine, uint32_t word)
{
    uint64_t operand = pg_a64_read(machine, word, PG_A64_RM);
    bool is_sum = pg_a64_bit(word, 24);
    if (is_sum && pg_a64_bit(word, 21)) {
        operand = pg_a64_extend(operand, pg_a64_field(word, 13, 3)) << pg_a64_field(word, 10, 3);
        return pg_a64_field(word, 22, 2) ? PG_RUN_BLOCKED : add_to_register_or_stack(machine, word, operand);
    }
    unsigned amount = pg_a64_field(word, 10, 6);
    if (amount >= width_of(word))
        return PG_RUN_BLOCKED;
    operand = shifted(operand, (enum shift)pg_a64_field(word, 22, 2), amount, width_of(word));
    if (is_sum)
        return finish(machine, word, add(machine, word, pg_a64_read(machine, word, PG_A64_RN), operand));
    return finish(machine, word, combine(machine, word, pg_a64_bit(word, 21) ? ~operand : operand));
}

static enum pg_run_end multiply(struct pg_a64_machine *machine, uint32_t word)
{
    enum { PLAIN = 0, SIGNED_LONG = 1, SIGNED_HIGH = 2, UNSIGNED_LONG = 5, UNSIGNED_HIGH = 6 };
    uint64_t a = pg_a64_read(machine, word, PG_A64_RN), b = pg_a64_read(machine, word, PG_A64_RM), product;
    switch (pg_a64_field(word, 29, 2) ? UINT32_MAX : pg_a64_field(word, 21, 3)) {
    case PLAIN: product = a * b; break;
    case SIGNED_LONG: product = pg_a64_sign_extend(a, 32) * pg_a64_sign_extend(b, 32); break;
    case UNSIGNED_LONG: product = pg_a64_low_bits(a, 32) * pg_a64_low_bits(b, 32); break;
    case SIGNED_HIGH: return finish(machine, word, (uint64_t)((__int128)(int64_t)a * (int64_t)b >> 64));
    case UNSIGNED_HIGH: return finish(machine, word, (uint64_t)((unsigned __int128)a * b >> 64));
    default: return PG_RUN_BLOCKED;
    }
    return finish(machine, word, pg_a64_read(machine, word, PG_A64_RA) + (pg_a64_bit(word, 15) ? -product : product));
}

static enum pg_run_end update_checksum(struct pg_a64_machine *machine, uint32_t word)
{
    uint32_t polynomial = pg_a64_bit(word, 12) ? 0x82f63b78 : 0xedb88320; /* CRC-32C or CRC-32, reflected */
    uint64_t checksum = (uint32_t)pg_a64_read(machine, word, PG_A64_RN), data = pg_a64_read(machine, word, PG_A64_RM);
    for (unsigned left = 8U << pg_a64_field(word, 10, 2); left--; data >>= 1)
        checksum = checksum >> 1 ^ ((checksum ^ data) & 1 ? polynomial : 0);
    return finish(machine, word, checksum);
}

static enum pg_run_end run_with_two_sources(struct pg_a64_machine *machine, uint32_t word)
{
    enum { DIVIDE = 2, DIVIDE_WITH_SIGN = 3, FIRST_SHIFT = 8, FIRST_CHECKSUM = 16 };
    unsigned width = width_of(word), operation = pg_a64_field(word, 10, 6);
    uint64_t a = pg_a64_low_bits(pg_a64_read(machine, word, PG_A64_RN), width);
    uint64_t b = pg_a64_low_bits(pg_a64_read(machine, word, PG_A64_RM), width);
    if (operation == DIVIDE)
        return finish(machine, word, b ? a / b : 0);
    if (operation == DIVIDE_WITH_SIGN) {
        int64_t dividend = (int64_t)pg_a64_sign_extend(a, width), divisor = (int64_t)pg_a64_sign_extend(b, width);
        return finish(machine, word, divisor == -1 ? -a : divisor ? (uint64_t)(dividend / divisor) : 0);
    }
    if ((operation & ~3U) == FIRST_SHIFT)
        return finish(machine, word, shifted(a, (enum shift)(operation & 3), (unsigned)(b % width), width));
    return (operation & ~7U) == FIRST_CHECKSUM ? update_checksum(machine, word) : PG_RUN_BLOCKED;
}

/* Within each group of `group` bits, reverses the order of the units of `unit` bits. */
static uint64_t reversed(uint64_t value, unsigned unit, unsigned group)
{
    static const uint64_t lower_halves[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f,
                                            0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff};
    for (; unit < group; unit *= 2) {
        uint64_t lower = lower_halves[__builtin_ctz(unit)];
        value = (value & lower) << unit | (value >> unit & lower);
    }
    return value;
}

static uint64_t leading_zeros(uint64_t value, unsigned width)
{
    return value ? (unsigned)__builtin_clzll(value) - (64 - width) : width;
}

/* The operations come in fours, one for each key: signing, checking, and both again without a modifier. The last two
 * only remove a signature. */
static enum pg_run_end authenticate(struct pg_a64_machine *machine, uint32_t word, unsigned operation)
{
    enum { CHECKS = 4, FIRST_STRIP = 16, LAST_STRIP = 17 };
    if (operation > LAST_STRIP)
        return PG_RUN_BLOCKED;
    uint64_t pointer = pg_a64_read(machine, word, PG_A64_RD);
    return finish(machine, word, operation & (CHECKS | FIRST_STRIP) ? pg_a64_strip_signature(pointer) : pointer);
}

static enum pg_run_end run_with_one_source(struct pg_a64_machine *machine, uint32_t word)
{
    enum { REVERSE_BITS, LAST_REVERSE_BYTES = 3, COUNT_ZEROS, COUNT_SIGNS };
    unsigned width = width_of(word), family = pg_a64_field(word, 16, 5), operation = pg_a64_field(word, 10, 6);
    uint64_t value = pg_a64_low_bits(pg_a64_read(machine, word, PG_A64_RN), width);
    if (family)
        return family == 1 ? authenticate(machine, word, operation) : PG_RUN_BLOCKED;
    if (operation == REVERSE_BITS)
        return finish(machine, word, reversed(value, 1, width));
    if (operation <= LAST_REVERSE_BYTES)
        return finish(machine, word, reversed(value, 8, 8U << operation));
    if (operation == COUNT_ZEROS)
        return finish(machine, word, leading_zeros(value, width));
    if (operation == COUNT_SIGNS)
        return finish(machine, word, leading_zeros(pg_a64_low_bits(value ^ value >> 1, width - 1), width - 1));
    return PG_RUN_BLOCKED;
}

/* Additions with carry, conditional comparisons and conditional selections. */
static enum pg_run_end run_with_flags(struct pg_a64_machine *machine, uint32_t word)
{
    enum { WITH_CARRY = 0, COMPARISON = 2, SELECTION = 4 };
    if (!pg_a64_knows(machine, PG_A64_FLAGS_BIT))
        return PG_RUN_NEEDS_FLAGS;
    uint64_t a = pg_a64_read(machine, word, PG_A64_RN), b = pg_a64_read(machine, word, PG_A64_RM);
    bool holds = pg_a64_condition_holds(machine, pg_a64_field(word, 12, 4));
    switch (pg_a64_field(word, 21, 3)) {
    case WITH_CARRY:
        if (pg_a64_field(word, 10, 6))
            return PG_RUN_BLOCKED;
        return finish(machine, word, add_with_carry(machine, word, a, b, machine->registers.flags & PG_A64_CARRY));
    case COMPARISON:
        if (holds)
            add(machine, word, a, pg_a64_bit(word, 11) ? pg_a64_register(word, PG_A64_RM) : b);
        else
            pg_a64_set_flags(machine, pg_a64_field(word, 0, 4));
        return PG_A64_WENT_ON;
    case SELECTION: return finish(machine, word, holds ? a : (pg_a64_bit(word, 30) ? ~b : b) + pg_a64_bit(word, 10));
    default: return PG_RUN_BLOCKED;
    }
}

enum pg_run_end pg_a64_run_with_registers(struct pg_a64_machine *machine, uint32_t word)
{
    if (!pg_a64_bit(word, 28))
        return run_with_shifted_register(machine, word);
    if (pg_a64_bit(word, 24))
        return multiply(machine, word);
    if (pg_a64_field(word, 21, 3) != 6)
        return run_with_flags(machine, word);
    if (pg_a64_bit(word, 29))
        return PG_RUN_BLOCKED;
    return pg_a64_bit(word, 30) ? run_with_one_source(machine, word) : run_with_two_sources(machine, word);
}
