#include "record/software/emulator.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/x86_64/decode.h"
#include "base/memory.h"

enum { CARRY = 1, PARITY = 4, ZERO = 0x40, SIGN = 0x80, TRAP = 0x100, DIRECTION = 0x400, OVERFLOW = 0x800 };
enum { CODE_SEGMENT_64 = 0x33, FS_PREFIX = 0x64, MAX_STRING_BYTES = 16 * PG_PAGE };

/* Valid wherever the same bytes are found, so no change of code or of process can leave it stale. */
struct pg_known_step {
    uint8_t code[PG_MAX_INSTRUCTION + 1];
    struct pg_decoded step;
};

struct pg_error *pg_emulator_create(struct pg_emulator **ret)
{
    struct pg_emulator *emulator = pg_alloc(1, sizeof *emulator);
    pg_shadow_init(&emulator->memory);
    emulator->known = pg_alloc(PG_NATIVE_SLOTS, sizeof *emulator->known);
    struct pg_error *error = pg_native_create(&emulator->native);
    if (error) {
        pg_emulator_destroy(emulator);
        return error;
    }
    emulator->registers = pg_native_registers(emulator->native);
    *ret = emulator;
    return NULL;
}

void pg_emulator_destroy(struct pg_emulator *emulator)
{
    if (!emulator)
        return;
    pg_native_destroy(emulator->native);
    pg_shadow_deinit(&emulator->memory);
    free(emulator->known);
    free(emulator);
}

bool pg_emulator_start(struct pg_emulator *emulator, pid_t tid, const struct user_regs_struct *from)
{
    struct pg_registers *to = emulator->registers;
    const uint64_t general[] = {from->rax, from->rcx, from->rdx, from->rbx, from->rsp, from->rbp, from->rsi, from->rdi,
                                from->r8,  from->r9,  from->r10, from->r11, from->r12, from->r13, from->r14, from->r15};
    memcpy(to->general, general, sizeof general);
    to->flags = from->eflags;
    to->ip = from->rip;
    to->fs_base = from->fs_base;
    to->gs_base = from->gs_base;
    pg_shadow_reset(&emulator->memory, tid);
    struct iovec vectors = {to->vectors, sizeof to->vectors};
    return from->cs == CODE_SEGMENT_64 && !(from->eflags & (TRAP | DIRECTION)) &&
           (ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &vectors) == 0 ||
            ptrace(PTRACE_GETFPREGS, tid, NULL, to->vectors) == 0);
}

/* Asks the processor for EVEX's factor: with a displacement of 1 from the fence, the fault's address shows it. */
static bool scale_displacement(struct pg_emulator *emulator, uint32_t slot, struct pg_native_form form)
{
    struct pg_decoded *step = &emulator->known[slot].step;
    form.bytes[form.displacement_at] = 1;
    form.bytes[form.mask_at] &= 0x78;
    pg_native_load(emulator->native, slot, (struct pg_str){(const char *)form.bytes, form.size});
    struct pg_registers saved = *emulator->registers;
    uintptr_t fence = emulator->registers->general[step->pointer] = (uintptr_t)pg_native_fence(emulator->native);
    bool faulted = !pg_native_run(emulator->native, slot, PG_UNIT_AVX);
    *emulator->registers = saved;
    uintptr_t factor = pg_native_fault_address(emulator->native) - fence;
    if (!faulted || !factor || factor > PG_NATIVE_WINDOW || factor & (factor - 1))
        return false;
    step->number *= (int32_t)factor;
    return true;
}

static void learn(struct pg_emulator *emulator, uint32_t slot)
{
    struct pg_known_step *known = &emulator->known[slot];
    struct pg_native_form form;
    size_t size = pg_shadow_read(&emulator->memory, emulator->registers->ip, known->code, PG_MAX_INSTRUCTION);
    known->step = pg_decode_step((struct pg_str){(const char *)known->code, size}, &form);
    if (known->step.action != PG_DO_NATIVE)
        return;
    if (known->step.scaled && !scale_displacement(emulator, slot, form))
        known->step = (struct pg_decoded){0};
    else
        pg_native_load(emulator->native, slot, (struct pg_str){(const char *)form.bytes, form.size});
}

static bool is_current(struct pg_emulator *emulator, const struct pg_known_step *known)
{
    uint64_t ip = emulator->registers->ip;
    size_t size = known->step.size;
    uint8_t joined[PG_MAX_INSTRUCTION];
    const uint8_t *code = pg_shadow_at(&emulator->memory, ip);
    if (ip % PG_PAGE + size > PG_PAGE)
        code = pg_shadow_read(&emulator->memory, ip, joined, size) == size ? joined : NULL;
    return size && code && memcmp(code, known->code, size) == 0;
}

/* The instruction pointer is already past the instruction. */
static uint64_t offset_of(const struct pg_registers *registers, const struct pg_decoded *step)
{
    uint64_t offset = (uint64_t)step->number;
    if (step->base != PG_NO_REGISTER)
        offset += step->base == PG_IP_REGISTER ? registers->ip : registers->general[step->base];
    if (step->index != PG_NO_REGISTER)
        offset += registers->general[step->index] << step->scale;
    return step->short_address ? (uint32_t)offset : offset;
}

static uint64_t address_of(const struct pg_registers *registers, const struct pg_decoded *step)
{
    uint64_t segment = !step->segment ? 0 : step->segment == FS_PREFIX ? registers->fs_base : registers->gs_base;
    return segment + offset_of(registers, step);
}

static bool load(struct pg_emulator *emulator, uint64_t address, size_t width, uint64_t *ret)
{
    uint64_t value = 0;
    bool reached = pg_shadow_read(&emulator->memory, address, &value, width) == width;
    *ret = value;
    return reached;
}

static bool store(struct pg_emulator *emulator, uint64_t address, size_t width, uint64_t value)
{
    return pg_shadow_write(&emulator->memory, address, &value, width) == width;
}

static uint64_t narrowed(uint64_t value, size_t width)
{
    return width == 4 ? (uint32_t)value : value;
}

static bool read_operand(struct pg_emulator *emulator, const struct pg_decoded *step, size_t width, uint64_t *ret)
{
    const struct pg_registers *registers = emulator->registers;
    switch (step->operand) {
    case PG_OPERAND_MEMORY: return load(emulator, address_of(registers, step), width, ret);
    case PG_OPERAND_REGISTER: *ret = narrowed(registers->general[step->base], width); return true;
    case PG_OPERAND_RELATIVE: *ret = registers->ip + (uint64_t)step->number; return true;
    default: *ret = (uint64_t)step->number; return true;
    }
}

static bool write_operand(struct pg_emulator *emulator, const struct pg_decoded *step, size_t width, uint64_t value)
{
    if (step->operand == PG_OPERAND_MEMORY)
        return store(emulator, address_of(emulator->registers, step), width, value);
    emulator->registers->general[step->base] = narrowed(value, width);
    return true;
}

static bool push(struct pg_emulator *emulator, uint64_t value)
{
    return store(emulator, emulator->registers->general[PG_RSP] -= 8, 8, value);
}

static bool pop(struct pg_emulator *emulator, uint64_t *ret)
{
    return load(emulator, (emulator->registers->general[PG_RSP] += 8) - 8, 8, ret);
}

static bool run_at(struct pg_emulator *emulator, uint32_t slot, const struct pg_decoded *step, uint8_t *memory)
{
    uint64_t *pointer = &emulator->registers->general[step->pointer], saved = *pointer;
    *pointer = (uintptr_t)memory;
    bool ran = pg_native_run(emulator->native, slot, step->unit);
    *pointer = saved;
    return ran;
}

/* The operand's size is unknown. Near a page's end it gets a window that is aligned as the real one is, and that
 * ends at the fence if the real memory ends too. */
static bool run_native(struct pg_emulator *emulator, uint32_t slot, const struct pg_decoded *step)
{
    if (step->operand != PG_OPERAND_MEMORY)
        return pg_native_run(emulator->native, slot, step->unit);
    uint64_t address = address_of(emulator->registers, step);
    uint8_t *copy = pg_shadow_at(&emulator->memory, address);
    size_t left = PG_PAGE - address % PG_PAGE;
    if (!copy || left >= PG_NATIVE_WINDOW)
        return copy && run_at(emulator, slot, step, copy);
    size_t size = left + (pg_shadow_at(&emulator->memory, address + left) ? PG_NATIVE_WINDOW : 0);
    uint8_t *window = pg_native_fence(emulator->native) - size;
    return pg_shadow_read(&emulator->memory, address, window, size) == size && run_at(emulator, slot, step, window) &&
           pg_shadow_write(&emulator->memory, address, window, size) == size;
}

static bool run_string(struct pg_emulator *emulator, const struct pg_decoded *step)
{
    uint64_t *general = emulator->registers->general, count = step->repeated ? general[PG_RCX] : 1;
    if (count > MAX_STRING_BYTES / step->width)
        return false;
    bool copies = step->action == PG_DO_COPY_STRING;
    uint64_t size = count * step->width, value = general[PG_RAX];
    bool in_words = step->width == 1 && (!copies || general[PG_RDI] - general[PG_RSI] >= sizeof value);
    if (step->width == 1)
        value = (value & 0xff) * UINT64_C(0x0101010101010101);
    for (uint64_t done = 0, width; done < size; done += width) {
        width = in_words ? PG_MIN(size - done, sizeof value) : step->width;
        if ((copies && !load(emulator, general[PG_RSI] + done, width, &value)) ||
            !store(emulator, general[PG_RDI] + done, width, value))
            return false;
    }
    general[PG_RDI] += size;
    general[PG_RSI] += copies ? size : 0;
    general[PG_RCX] -= step->repeated ? count : 0;
    return true;
}

static bool holds(const struct pg_registers *registers, unsigned condition)
{
    static const uint64_t tested[] = {OVERFLOW, CARRY, ZERO, CARRY | ZERO, SIGN, PARITY, 0, ZERO};
    if (condition == PG_IF_RCX_IS_ZERO)
        return !registers->general[PG_RCX];
    uint64_t flags = registers->flags;
    bool less = condition >= 12 && !(flags & SIGN) != !(flags & OVERFLOW);
    return (less || flags & tested[condition / 2]) != (condition & 1);
}

static bool go_on(struct pg_emulator *emulator, uint32_t slot, const struct pg_decoded *step)
{
    uint64_t *general = emulator->registers->general, value;
    switch (step->action) {
    case PG_DO_NOTHING: return true;
    case PG_DO_NATIVE: return run_native(emulator, slot, step);
    case PG_DO_MOVE: return read_operand(emulator, step, step->width, &general[step->reg]);
    case PG_DO_STORE: return write_operand(emulator, step, step->width, general[step->reg]);
    case PG_DO_ADDRESS: general[step->reg] = narrowed(offset_of(emulator->registers, step), step->width); return true;
    case PG_DO_PUSH: return read_operand(emulator, step, 8, &value) && push(emulator, value);
    case PG_DO_POP: return pop(emulator, &value) && write_operand(emulator, step, 8, value);
    case PG_DO_LEAVE: general[PG_RSP] = general[PG_RBP]; return pop(emulator, &general[PG_RBP]);
    case PG_DO_COPY_STRING:
    case PG_DO_FILL_STRING: return run_string(emulator, step);
    default: return false;
    }
}

static bool branch(struct pg_emulator *emulator, const struct pg_decoded *step)
{
    struct pg_registers *registers = emulator->registers;
    uint64_t next = registers->ip;
    if (step->action != PG_DO_RETURN)
        return read_operand(emulator, step, 8, &registers->ip) && (step->action != PG_DO_CALL || push(emulator, next));
    bool popped = pop(emulator, &registers->ip);
    registers->general[PG_RSP] += (uint64_t)step->number;
    return popped;
}

enum pg_outcome pg_emulator_step(struct pg_emulator *emulator)
{
    struct pg_registers *registers = emulator->registers;
    uint32_t slot = (registers->ip ^ registers->ip / PG_NATIVE_SLOTS) % PG_NATIVE_SLOTS;
    if (!is_current(emulator, &emulator->known[slot]))
        learn(emulator, slot);
    const struct pg_decoded *step = &emulator->known[slot].step;
    registers->ip += step->size;
    if (step->action < PG_DO_BRANCH)
        return go_on(emulator, slot, step) ? PG_WENT_ON : PG_STUCK;
    if (step->action == PG_DO_BRANCH && !holds(registers, step->condition))
        return PG_WENT_ON;
    if (!branch(emulator, step) || !pg_shadow_at(&emulator->memory, registers->ip))
        return PG_STUCK;
    return step->action == PG_DO_CALL ? PG_CALLED : PG_BRANCHED;
}

bool pg_emulator_is_near_return(struct pg_emulator *emulator)
{
    char code[2 * PG_MAX_INSTRUCTION];
    struct pg_str ahead = {code, pg_shadow_read(&emulator->memory, emulator->registers->ip, code, sizeof code)};
    for (int i = 0; i < 2 && ahead.size; i++) {
        struct pg_instruction instruction = pg_x86_decode(ahead);
        if (instruction.flow == PG_FLOW_RETURN)
            return true;
        ahead = pg_str_from(ahead, instruction.size);
    }
    return false;
}
