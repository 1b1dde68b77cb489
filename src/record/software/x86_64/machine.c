#include "record/software/x86_64/machine.h"

#include <string.h>

#include "base/memory.h"

enum { CARRY = 1, PARITY = 4, HALF_CARRY = 0x10, ZERO = 0x40, SIGN = 0x80, OVERFLOW = 0x800 };
enum { LOW_VECTORS = 0xffff }; /* the set of the first 16 */
enum { MAX_STRING_BYTES = 16 * PG_COPY_PAGE_SIZE, STRING_BYTES_PER_UNIT = 4 };

/* Each of these is compiled into the cases of run_step, where the step's action and operands are constants. */
#define SPECIALISED static inline __attribute__((always_inline))

static uint64_t mask_of(size_t size)
{
    return UINT64_MAX >> (64 - 8 * size);
}

/* The address within its segment. The instruction pointer is already past the instruction. */
SPECIALISED uint64_t offset_of(const struct pg_x86_registers *registers, const struct pg_x86_step *step)
{
    uint64_t offset =
        (uint64_t)step->displacement + registers->words[step->base] + registers->words[step->index] * step->scale;
    return step->short_address ? (uint32_t)offset : offset;
}

SPECIALISED uint64_t address_of(const struct pg_x86_registers *registers, const struct pg_x86_step *step)
{
    return registers->words[step->segment] + offset_of(registers, step);
}

static bool load_slowly(struct pg_x86_machine *machine, uint64_t address, size_t size, uint64_t *ret)
{
    *ret = 0;
    return pg_memory_copy_read(&machine->memory, address, ret, size) == size;
}

SPECIALISED bool load(struct pg_x86_machine *machine, uint64_t address, size_t size, uint64_t *ret)
{
    const uint8_t *word = pg_memory_copy_shortcut(&machine->memory, address, sizeof *ret, false);
    machine->accessed = address;
    if (!word)
        return load_slowly(machine, address, size, ret);
    memcpy(ret, word, sizeof *ret);
    *ret &= mask_of(size);
    return true;
}

SPECIALISED bool store(struct pg_x86_machine *machine, uint64_t address, size_t size, uint64_t value)
{
    uint8_t *word = pg_memory_copy_shortcut(&machine->memory, address, sizeof value, true);
    machine->accessed = address;
    if (!word)
        return pg_memory_copy_write(&machine->memory, address, &(uint64_t){value}, size) == size;
    uint64_t old;
    memcpy(&old, word, sizeof old);
    value = (old & ~mask_of(size)) | (value & mask_of(size));
    memcpy(word, &value, sizeof value);
    return true;
}

/* The value of a step's last operand. A register comes with an immediate of 0, and an immediate with PG_NO_REGISTER, or
 * with PG_IP_REGISTER if it is relative. */
SPECIALISED bool read_source(struct pg_x86_machine *machine, const struct pg_x86_step *step,
                             const struct pg_x86_operand *operand, bool is_memory, uint64_t *ret)
{
    if (is_memory)
        return load(machine, address_of(machine->registers, step), operand->size, ret);
    *ret = (machine->registers->words[operand->reg] & mask_of(operand->size)) + (uint64_t)step->immediate;
    return true;
}

SPECIALISED bool read_first(struct pg_x86_machine *machine, const struct pg_x86_step *step,
                            enum pg_x86_operands operands, uint64_t *ret)
{
    if (operands == PG_MEMORY_VALUE)
        return load(machine, address_of(machine->registers, step), step->first.size, ret);
    *ret = machine->registers->words[step->first.reg] & mask_of(step->first.size);
    return true;
}

SPECIALISED bool read_second(struct pg_x86_machine *machine, const struct pg_x86_step *step,
                             enum pg_x86_operands operands, uint64_t *ret)
{
    return read_source(machine, step, &step->second, operands == PG_VALUE_MEMORY, ret);
}

/* Writing four bytes of a register clears the rest of it, and writing fewer keeps the rest. */
SPECIALISED bool write_first(struct pg_x86_machine *machine, const struct pg_x86_step *step,
                             enum pg_x86_operands operands, uint64_t value)
{
    static const uint64_t kept[] = {[1] = ~UINT64_C(0xff), [2] = ~UINT64_C(0xffff), [8] = 0};
    size_t size = step->first.size;
    if (operands == PG_MEMORY_VALUE)
        return store(machine, address_of(machine->registers, step), size, value);
    uint64_t *reg = &machine->registers->words[step->first.reg];
    *reg = (*reg & kept[size]) | (value & mask_of(size));
    return true;
}

SPECIALISED bool push(struct pg_x86_machine *machine, uint64_t value)
{
    return store(machine, machine->registers->general[PG_RSP] -= 8, 8, value);
}

SPECIALISED bool pop(struct pg_x86_machine *machine, uint64_t *ret)
{
    return load(machine, (machine->registers->general[PG_RSP] += 8) - 8, 8, ret);
}

SPECIALISED bool run_arithmetic(struct pg_x86_machine *machine, const struct pg_x86_step *step,
                                enum pg_x86_action action, enum pg_x86_operands operands)
{
    uint64_t a, b, result, carries = 0; /* bit i of `carries` is the carry or borrow out of bit i */
    if (!read_first(machine, step, operands, &a) || !read_second(machine, step, operands, &b))
        return false;
    switch (action) {
    case PG_DO_INCREMENT:
    case PG_DO_ADD: result = a + b, carries = (a & b) | ((a | b) & ~result); break;
    case PG_DO_SUBTRACT:
    case PG_DO_COMPARE: result = a - b, carries = (~a & b) | ((~a | b) & result); break;
    case PG_DO_OR: result = a | b; break;
    case PG_DO_XOR: result = a ^ b; break;
    default: result = a & b;
    }
    unsigned top = 8U * step->first.size - 1;
    result &= mask_of(step->first.size);
    uint64_t flags = (carries >> top & 1) * CARRY | (uint64_t)!__builtin_parity(result & 0xff) * PARITY |
                     (carries >> 3 & 1) * HALF_CARRY | (uint64_t)!result * ZERO | (result >> top) * SIGN |
                     ((carries ^ carries << 1) >> top & 1) * OVERFLOW;

    /* These two keep the carry. Subtracting 1 borrows exactly where adding -1 does not carry. */
    if (action == PG_DO_INCREMENT)
        flags = ((flags & ~(uint64_t)CARRY) | (machine->registers->flags & CARRY)) ^ (b == 1 ? 0 : HALF_CARRY);
    machine->registers->flags = flags;
    return action == PG_DO_COMPARE || action == PG_DO_TEST || write_first(machine, step, operands, result);
}

static bool run_native_at(struct pg_x86_machine *machine, const struct pg_x86_step *step, uint8_t *operand)
{
    uint64_t *pointer = &machine->registers->general[step->pointer], saved = *pointer;
    *pointer = (uintptr_t)operand;
    bool ran = pg_native_run(machine->native, step->slot, step->register_set, step->changes);
    *pointer = saved;
    return ran;
}

/* Neighbouring pages are not neighbours in the copy, so an operand near a page's end is assembled in scratch memory,
 * aligned as the real one is. Where the real memory ends, so does the scratch memory: a masked access may rely on it.
 */
static bool run_native_near_page_end(struct pg_x86_machine *machine, const struct pg_x86_step *step,
                                     uint8_t *first_part, size_t left)
{
    uint8_t *rest = step->first.size > left ? pg_memory_copy_at(&machine->memory, machine->accessed + left) : NULL;
    uint8_t *operand = pg_native_scratch_end(machine->native) - left - (rest ? PG_MAX_OPERAND_SIZE : 0);
    memcpy(operand, first_part, left);
    if (rest)
        memcpy(operand + left, rest, PG_MAX_OPERAND_SIZE);
    bool ran = run_native_at(machine, step, operand);
    memcpy(first_part, operand, left);
    if (rest)
        memcpy(rest, operand + left, PG_MAX_OPERAND_SIZE);
    return ran;
}

static bool run_native_on_memory(struct pg_x86_machine *machine, const struct pg_x86_step *step)
{
    uint64_t address = machine->accessed;
    uint8_t *operand = pg_memory_copy_shortcut(&machine->memory, address, PG_MAX_OPERAND_SIZE, step->stores);
    if (operand)
        return run_native_at(machine, step, operand);
    size_t left = PG_COPY_PAGE_SIZE - address % PG_COPY_PAGE_SIZE;
    if (!(operand = pg_memory_copy_at(&machine->memory, address)))
        return false;
    if (step->stores)
        pg_memory_copy_note_write(&machine->memory, address, step->first.size, true);
    return left >= PG_MAX_OPERAND_SIZE ? run_native_at(machine, step, operand)
                                       : run_native_near_page_end(machine, step, operand, left);
}

static bool has_unknown_input(struct pg_x86_machine *machine, const struct pg_x86_step *step)
{
    struct pg_memory_copy *memory = &machine->memory;
    return step->needs & ~machine->known || (step->needs_upper && (uint32_t)(step->needs & ~machine->known_upper)) ||
           (step->loads && !pg_memory_copy_shortcut(memory, machine->accessed, step->first.size, false) &&
            pg_memory_copy_has_unknown(memory, machine->accessed, step->first.size));
}

/* An instruction with an unknown input is left out, and its result becomes unknown too. So a loop that only computes
 * with vector registers can be followed without them. */
static bool run_native(struct pg_x86_machine *machine, const struct pg_x86_step *step)
{
    machine->accessed = address_of(machine->registers, step);
    if (has_unknown_input(machine, step)) {
        machine->known &= ~(UINT64_C(1) << step->changes);
        machine->known_upper &= ~(UINT64_C(1) << step->changes);
        machine->memory.met_unknown = !step->is_skippable;
        return step->is_skippable && (!step->stores || pg_memory_copy_note_write(&machine->memory, machine->accessed,
                                                                                 step->first.size, false));
    }
    machine->known |= UINT64_C(1) << step->defines;
    machine->known_upper |= (uint64_t)step->defines_upper << step->defines | (step->clears_upper ? LOW_VECTORS : 0);
    return step->first.kind == PG_OPERAND_MEMORY
               ? run_native_on_memory(machine, step)
               : pg_native_run(machine->native, step->slot, step->register_set, step->changes);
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
    machine->timing.window.started += (uint32_t)size / STRING_BYTES_PER_UNIT;
    general[PG_RDI] += size;
    general[PG_RSI] += copies ? size : 0;
    general[PG_RCX] -= step->repeated ? count : 0;
    return true;
}

/* The CPU's conditions come in pairs, of which the odd one is the negation. */
SPECIALISED bool holds(const struct pg_x86_registers *registers, unsigned condition)
{
    enum { LESS = 2 }; /* a bit that is no flag */
    static const uint16_t tested[] = {OVERFLOW, CARRY, ZERO, CARRY | ZERO, SIGN, PARITY, LESS, LESS | ZERO};
    if (condition == PG_IF_RCX_IS_ZERO)
        return !registers->general[PG_RCX];
    uint64_t flags = registers->flags, less = ((flags / SIGN) ^ (flags / OVERFLOW)) & 1;
    return (((flags & ~(uint64_t)LESS) | less * LESS) & tested[condition / 2]) != 0 ? !(condition & 1) : condition & 1;
}

/* A branch only sets `machine->has_branched` and the instruction pointer. */
SPECIALISED bool run_action(struct pg_x86_machine *machine, const struct pg_x86_step *step, enum pg_x86_action action,
                            enum pg_x86_operands operands)
{
    struct pg_x86_registers *registers = machine->registers;
    uint64_t *general = registers->general, value, other;
    switch (action) {
    case PG_DO_STOP: return false;
    case PG_DO_NOTHING: return true;
    case PG_DO_NATIVE: return run_native(machine, step);
    case PG_DO_MOVE: return read_second(machine, step, operands, &value) && write_first(machine, step, operands, value);
    case PG_DO_MOVE_SIGNED:
        other = mask_of(step->second.size) / 2 + 1;
        return read_second(machine, step, operands, &value) &&
               write_first(machine, step, operands, (value ^ other) - other);
    case PG_DO_ADDRESS: return write_first(machine, step, operands, offset_of(registers, step));
    case PG_DO_MOVE_IF:
        return read_first(machine, step, operands, &other) && read_second(machine, step, operands, &value) &&
               write_first(machine, step, operands, holds(registers, step->condition) ? value : other);
    case PG_DO_SET_IF: return write_first(machine, step, operands, holds(registers, step->condition));
    case PG_DO_ZERO_UPPER:
        pg_native_zero_upper(machine->native);
        machine->known_upper |= LOW_VECTORS;
        return true;
    case PG_DO_PUSH:
        return read_source(machine, step, &step->first, operands == PG_MEMORY_VALUE, &value) && push(machine, value);
    case PG_DO_POP: return pop(machine, &value) && write_first(machine, step, operands, value);
    case PG_DO_LEAVE: general[PG_RSP] = general[PG_RBP]; return pop(machine, &general[PG_RBP]);
    case PG_DO_COPY_STRING:
    case PG_DO_FILL_STRING: return run_string(machine, step);
    case PG_DO_JUMP_IF:
        machine->has_branched = holds(registers, step->condition);
        registers->ip += machine->has_branched ? (uint64_t)step->immediate : 0;
        return true;
    case PG_DO_JUMP:
    case PG_DO_CALL:
        machine->has_branched = true;
        value = registers->ip;
        return read_source(machine, step, &step->first, operands == PG_MEMORY_VALUE, &registers->ip) &&
               (action == PG_DO_JUMP || push(machine, value));
    case PG_DO_RETURN:
        machine->has_branched = pop(machine, &registers->ip);
        general[PG_RSP] += (uint64_t)step->immediate;
        return machine->has_branched;
    default: return run_arithmetic(machine, step, action, operands);
    }
}

/* Runs the step and accounts for its time. The instruction pointer is already past it, and was `ip`. */
SPECIALISED bool run_timed(struct pg_x86_machine *machine, const struct pg_x86_step *step, uint64_t ip,
                           enum pg_x86_action action, enum pg_x86_operands operands)
{
    if (!run_action(machine, step, action, operands))
        return false;
    struct pg_timing *timing = &machine->timing;
    bool may_use_memory = operands != PG_VALUE_VALUE || (action >= PG_DO_PUSH && action != PG_DO_JUMP_IF);
    uint32_t loaded = 0;
    if (may_use_memory && step->loads) {
        loaded = pg_timing_load(timing, machine->accessed, step->base, step->index);
        if (machine->memory.events & PG_COPY_USED_NEW_PAGE)
            loaded += pg_timing_new_page(timing, ip);
    }
    uint32_t done = pg_timing_add(timing, &step->dependencies, loaded);
    if (may_use_memory && step->stores)
        *pg_timing_stored(timing, machine->accessed) = done;
    if (action == PG_DO_JUMP_IF)
        pg_timing_add_condition(timing, ip, machine->has_branched, done);
    else if ((action == PG_DO_JUMP || action == PG_DO_CALL) && step->first.kind != PG_OPERAND_RELATIVE)
        timing->window.started += PG_INDIRECT_PENALTY;
    return true;
}

#define CASE(action, operands)                                                                                         \
    case (int)(action) * PG_OPERAND_PATTERNS + (int)(operands): return run_timed(machine, step, ip, action, operands);
#define CASES(action) CASE(action, PG_VALUE_VALUE) CASE(action, PG_VALUE_MEMORY) CASE(action, PG_MEMORY_VALUE)

/* One jump selects the code for the action and the kinds of its operands, because the CPU mispredicts many of them. */
SPECIALISED bool run_step(struct pg_x86_machine *machine, const struct pg_x86_step *step)
{
    uint64_t ip = machine->registers->ip;
    machine->registers->ip = ip + step->size;
    switch (PG_OPERAND_PATTERNS * step->action + step->operands) {
        CASES(PG_DO_MOVE)
        CASES(PG_DO_ADD)
        CASES(PG_DO_SUBTRACT)
        CASES(PG_DO_COMPARE)
        CASES(PG_DO_AND)
        CASES(PG_DO_TEST)
        CASES(PG_DO_OR)
        CASES(PG_DO_XOR)
        CASE(PG_DO_NOTHING, PG_VALUE_VALUE)
        CASE(PG_DO_NATIVE, PG_VALUE_VALUE)
        CASE(PG_DO_MOVE_SIGNED, PG_VALUE_VALUE)
        CASE(PG_DO_INCREMENT, PG_VALUE_VALUE)
        CASE(PG_DO_MOVE_IF, PG_VALUE_VALUE)
        CASE(PG_DO_SET_IF, PG_VALUE_VALUE)
        CASE(PG_DO_PUSH, PG_VALUE_VALUE)
        CASE(PG_DO_POP, PG_VALUE_VALUE)
        CASE(PG_DO_JUMP_IF, PG_VALUE_VALUE)
        CASE(PG_DO_JUMP, PG_VALUE_VALUE)
        CASE(PG_DO_CALL, PG_VALUE_VALUE)
        CASE(PG_DO_RETURN, PG_VALUE_VALUE)
        CASE(PG_DO_NATIVE, PG_MEMORY_VALUE)
        CASE(PG_DO_MOVE_SIGNED, PG_VALUE_MEMORY)
        CASE(PG_DO_ADDRESS, PG_VALUE_MEMORY)
    default: return run_timed(machine, step, ip, step->action, step->operands);
    }
}

const struct pg_x86_step *pg_x86_machine_run(struct pg_x86_machine *machine, const struct pg_x86_step *step,
                                             const struct pg_x86_step *end, uint32_t until)
{
    machine->has_branched = machine->lacks_register = false;
    machine->memory.events = 0;
    do {
        if (step->needs & ~machine->known & (UINT64_C(1) << PG_FS_BASE_BIT | UINT64_C(1) << PG_OTHER_STATE_BIT)) {
            machine->lacks_register = true;
            return step;
        }
        if (!run_step(machine, step++))
            return NULL;
    } while (step < end && !machine->memory.events && machine->timing.window.finished < until);
    return step;
}
