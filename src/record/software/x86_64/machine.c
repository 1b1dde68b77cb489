#include "record/software/x86_64/machine.h"

#include <string.h>

#include "base/memory.h"

enum { CARRY = 1, PARITY = 4, HALF_CARRY = 0x10, ZERO = 0x40, SIGN = 0x80, OVERFLOW = 0x800 };
enum { MAX_STRING_BYTES = 16 * PG_COPY_PAGE_SIZE };

static uint64_t mask_of(size_t size)
{
    return UINT64_MAX >> (64 - 8 * size);
}

/* The address within its segment. The instruction pointer is already past the instruction. */
static inline uint64_t offset_of(const struct pg_x86_registers *registers, const struct pg_x86_step *step)
{
    uint64_t offset = (uint64_t)step->displacement;
    if (step->base != PG_NO_REGISTER)
        offset += step->base == PG_IP_REGISTER ? registers->ip : registers->general[step->base];
    if (step->index != PG_NO_REGISTER)
        offset += registers->general[step->index] * step->scale;
    return step->short_address ? (uint32_t)offset : offset;
}

static inline uint64_t address_of(const struct pg_x86_registers *registers, const struct pg_x86_step *step)
{
    uint64_t segment = !step->segment ? 0 : step->segment == PG_FS_SEGMENT ? registers->fs_base : registers->gs_base;
    return segment + offset_of(registers, step);
}

/* The copy of the eight bytes at an address, if they lie in one page. */
static inline uint8_t *word_at(struct pg_x86_machine *machine, uint64_t address)
{
    return address % PG_COPY_PAGE_SIZE <= PG_COPY_PAGE_SIZE - 8 ? pg_memory_copy_at(&machine->memory, address) : NULL;
}

static inline bool load(struct pg_x86_machine *machine, uint64_t address, size_t size, uint64_t *ret)
{
    uint64_t value = 0;
    const uint8_t *word = word_at(machine, address);
    if (word)
        memcpy(&value, word, sizeof value);
    else if (pg_memory_copy_read(&machine->memory, address, &value, size) != size)
        return false;
    *ret = value & mask_of(size);
    return true;
}

static bool store(struct pg_x86_machine *machine, uint64_t address, size_t size, uint64_t value)
{
    uint8_t *word = word_at(machine, address);
    if (!word)
        return pg_memory_copy_write(&machine->memory, address, &value, size) == size;
    uint64_t old;
    memcpy(&old, word, sizeof old);
    value = (old & ~mask_of(size)) | (value & mask_of(size));
    memcpy(word, &value, sizeof value);
    return true;
}

static inline bool read_operand(struct pg_x86_machine *machine, const struct pg_x86_step *step,
                                struct pg_x86_operand operand, uint64_t *ret)
{
    const struct pg_x86_registers *registers = machine->registers;
    switch (operand.kind) {
    case PG_OPERAND_REGISTER: *ret = registers->general[operand.reg] & mask_of(operand.size); return true;
    case PG_OPERAND_MEMORY: return load(machine, address_of(registers, step), operand.size, ret);
    case PG_OPERAND_RELATIVE: *ret = registers->ip + (uint64_t)step->immediate; return true;
    default: *ret = (uint64_t)step->immediate; return true;
    }
}

/* Writing four bytes of a register clears the rest of it, and writing fewer keeps the rest. */
static inline bool write_first(struct pg_x86_machine *machine, const struct pg_x86_step *step, uint64_t value)
{
    size_t size = step->first.size;
    if (step->first.kind == PG_OPERAND_MEMORY)
        return store(machine, address_of(machine->registers, step), size, value);
    uint64_t *reg = &machine->registers->general[step->first.reg];
    *reg = (size < 4 ? *reg & ~mask_of(size) : 0) | (value & mask_of(size));
    return true;
}

static bool push(struct pg_x86_machine *machine, uint64_t value)
{
    return store(machine, machine->registers->general[PG_RSP] -= 8, 8, value);
}

static bool pop(struct pg_x86_machine *machine, uint64_t *ret)
{
    return load(machine, (machine->registers->general[PG_RSP] += 8) - 8, 8, ret);
}

static bool run_arithmetic(struct pg_x86_machine *machine, const struct pg_x86_step *step)
{
    uint64_t a, b, result, carries = 0; /* bit i of `carries` is the carry or borrow out of bit i */
    if (!read_operand(machine, step, step->first, &a) || !read_operand(machine, step, step->second, &b))
        return false;
    switch (step->action) {
    case PG_DO_ADD: result = a + b, carries = (a & b) | ((a | b) & ~result); break;
    case PG_DO_SUBTRACT:
    case PG_DO_COMPARE: result = a - b, carries = (~a & b) | ((~a | b) & result); break;
    case PG_DO_OR: result = a | b; break;
    case PG_DO_XOR: result = a ^ b; break;
    default: result = a & b;
    }
    unsigned top = 8U * step->first.size - 1;
    result &= mask_of(step->first.size);
    machine->registers->flags = (carries >> top & 1) * CARRY | (uint64_t)!__builtin_parity(result & 0xff) * PARITY |
                                (carries >> 3 & 1) * HALF_CARRY | (uint64_t)!result * ZERO | (result >> top) * SIGN |
                                ((carries ^ carries << 1) >> top & 1) * OVERFLOW;
    return step->action == PG_DO_COMPARE || step->action == PG_DO_TEST || write_first(machine, step, result);
}

static bool run_native_at(struct pg_x86_machine *machine, const struct pg_x86_step *step, uint32_t slot,
                          uint8_t *operand)
{
    uint64_t *pointer = &machine->registers->general[step->pointer], saved = *pointer;
    *pointer = (uintptr_t)operand;
    bool ran = pg_native_run(machine->native, slot, step->register_set);
    *pointer = saved;
    return ran;
}

/* Neighbouring pages are not neighbours in the copy, so an operand near a page's end is assembled in scratch memory,
 * aligned as the real one is. Where the real memory ends, so does the scratch memory: a masked access may rely on it.
 */
static bool run_native(struct pg_x86_machine *machine, const struct pg_x86_step *step, uint32_t slot)
{
    if (step->first.kind != PG_OPERAND_MEMORY)
        return pg_native_run(machine->native, slot, step->register_set);
    struct pg_memory_copy *memory = &machine->memory;
    uint64_t address = address_of(machine->registers, step);
    uint8_t *operand = pg_memory_copy_at(memory, address);
    size_t left = PG_COPY_PAGE_SIZE - address % PG_COPY_PAGE_SIZE;
    if (!operand || left >= PG_MAX_OPERAND_SIZE)
        return operand && run_native_at(machine, step, slot, operand);
    size_t size =
        left + (step->first.size > left && pg_memory_copy_at(memory, address + left) ? PG_MAX_OPERAND_SIZE : 0);
    operand = pg_native_scratch_end(machine->native) - size;
    return pg_memory_copy_read(memory, address, operand, size) == size && run_native_at(machine, step, slot, operand) &&
           pg_memory_copy_write(memory, address, operand, size) == size;
}

static bool run_string(struct pg_x86_machine *machine, const struct pg_x86_step *step)
{
    uint64_t *general = machine->registers->general, count = step->repeated ? general[PG_RCX] : 1;
    size_t element = step->first.size;
    if (count > MAX_STRING_BYTES / element)
        return false;
    bool copies = step->action == PG_DO_COPY_STRING;
    uint64_t size = count * element, value = general[PG_RAX];
    bool in_words = element == 1 && (!copies || general[PG_RDI] - general[PG_RSI] >= sizeof value);
    if (element == 1)
        value = (value & 0xff) * UINT64_C(0x0101010101010101);
    for (uint64_t done = 0, part; done < size; done += part) {
        part = in_words ? PG_MIN(size - done, sizeof value) : element;
        if ((copies && !load(machine, general[PG_RSI] + done, part, &value)) ||
            !store(machine, general[PG_RDI] + done, part, value))
            return false;
    }
    general[PG_RDI] += size;
    general[PG_RSI] += copies ? size : 0;
    general[PG_RCX] -= step->repeated ? count : 0;
    return true;
}

/* The CPU's conditions come in pairs, of which the odd one is the negation. */
static bool holds(const struct pg_x86_registers *registers, unsigned condition)
{
    static const uint64_t tested[] = {OVERFLOW, CARRY, ZERO, CARRY | ZERO, SIGN, PARITY, 0, ZERO};
    if (condition == PG_IF_RCX_IS_ZERO)
        return !registers->general[PG_RCX];
    uint64_t flags = registers->flags;
    bool less = condition >= 12 && !(flags & SIGN) != !(flags & OVERFLOW);
    return (less || flags & tested[condition / 2]) != (condition & 1);
}

static bool run_plain(struct pg_x86_machine *machine, const struct pg_x86_step *step, uint32_t slot)
{
    uint64_t *general = machine->registers->general, value;
    switch (step->action) {
    case PG_DO_STOP: return false;
    case PG_DO_NOTHING: return true;
    case PG_DO_NATIVE: return run_native(machine, step, slot);
    case PG_DO_MOVE: return read_operand(machine, step, step->second, &value) && write_first(machine, step, value);
    case PG_DO_MOVE_SIGNED: {
        uint64_t sign = mask_of(step->second.size) / 2 + 1;
        return read_operand(machine, step, step->second, &value) && write_first(machine, step, (value ^ sign) - sign);
    }
    case PG_DO_ADDRESS: return write_first(machine, step, offset_of(machine->registers, step));
    case PG_DO_PUSH: return read_operand(machine, step, step->first, &value) && push(machine, value);
    case PG_DO_POP: return pop(machine, &value) && write_first(machine, step, value);
    case PG_DO_LEAVE: general[PG_RSP] = general[PG_RBP]; return pop(machine, &general[PG_RBP]);
    case PG_DO_COPY_STRING:
    case PG_DO_FILL_STRING: return run_string(machine, step);
    default: return run_arithmetic(machine, step);
    }
}

static bool take_branch(struct pg_x86_machine *machine, const struct pg_x86_step *step)
{
    struct pg_x86_registers *registers = machine->registers;
    uint64_t next = registers->ip;
    if (step->action != PG_DO_RETURN)
        return read_operand(machine, step, step->first, &registers->ip) &&
               (step->action != PG_DO_CALL || push(machine, next));
    bool popped = pop(machine, &registers->ip);
    registers->general[PG_RSP] += (uint64_t)step->immediate;
    return popped;
}

enum pg_x86_effect pg_x86_machine_step(struct pg_x86_machine *machine, const struct pg_x86_step *step, uint32_t slot)
{
    machine->registers->ip += step->size;
    if (step->action < PG_DO_JUMP_IF)
        return run_plain(machine, step, slot) ? PG_EFFECT_WENT_ON : PG_EFFECT_UNKNOWN;
    if (step->action == PG_DO_JUMP_IF && !holds(machine->registers, step->condition))
        return PG_EFFECT_WENT_ON;
    return take_branch(machine, step) && pg_memory_copy_at(&machine->memory, machine->registers->ip)
               ? PG_EFFECT_BRANCHED
               : PG_EFFECT_UNKNOWN;
}
