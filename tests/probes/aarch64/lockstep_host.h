#pragma once

#include "../lockstep.h"
#include "record/software/aarch64/emulator.h"

/* The emulator checks no alignment, and runs some encodings that are reserved. */
enum { ARENA_PLACE = 0, PREDICTS_FAULTS = false };
enum { ADDRESS_BITS = 48, MAX_EXCLUSIVE_ATTEMPTS = 10, MAX_EXCLUSIVE_LENGTH = 64 };
#define BREAKPOINT UINT64_C(0xd4200000)

/* The latest instruction that the child ran, and its registers before the latest exclusive load. */
static uint32_t last_word;
static struct user_regs_struct before_exclusive;

static uint64_t instruction_pointer(const struct run *run)
{
    return run->real.pc;
}

static bool run_past_breakpoint(struct run *run)
{
    bool has_stopped = resume(run, PTRACE_CONT);
    run->real.pc += PG_A64_SIZE;
    return has_stopped && set_registers(run);
}

/* An exclusive store fails if the thread was stopped since its load, so the child runs both again in one go. */
static bool repeat_exclusive_sequence(struct run *run)
{
    uint64_t after = run->real.pc + PG_A64_SIZE;
    if (after - before_exclusive.pc > MAX_EXCLUSIVE_LENGTH || after - before_exclusive.pc <= PG_A64_SIZE)
        return false;
    uint64_t original = (uint64_t)ptrace(PTRACE_PEEKTEXT, run->pid, after, NULL);
    ptrace(PTRACE_POKETEXT, run->pid, after, original >> 32 << 32 | BREAKPOINT);
    bool has_stored = false;
    for (int attempt = 0; attempt < MAX_EXCLUSIVE_ATTEMPTS && !has_stored; attempt++) {
        run->real = before_exclusive;
        has_stored =
            set_registers(run) && resume(run, PTRACE_CONT) && !run->real.regs[pg_a64_register(last_word, PG_A64_RM)];
    }
    ptrace(PTRACE_POKETEXT, run->pid, after, original);
    return has_stored;
}

static bool step_whole(struct run *run)
{
    uint64_t pc = run->real.pc;
    bool follows_system_call = pg_a64_is_system_call(last_word);
    pg_remote_read(run->pid, pc, &last_word, sizeof last_word);
    bool is_exclusive = (last_word & 0x3f800000) == 0x08000000 && (last_word & 0x80200000) != 0x00200000;
    if (is_exclusive && !pg_a64_bit(last_word, 22))
        return repeat_exclusive_sequence(run);
    if (is_exclusive)
        before_exclusive = run->real;

    /* The kernel may report the step over a system call twice. */
    return resume(run, PTRACE_SINGLESTEP) &&
           (run->real.pc != pc || !follows_system_call || resume(run, PTRACE_SINGLESTEP));
}

static bool are_equal(uint64_t real, uint64_t ours, bool may_be_signed)
{
    return real == ours || (may_be_signed && pg_a64_low_bits(real ^ ours, ADDRESS_BITS) == 0);
}

static const char *general_difference(const struct run *run, struct pg_emulator *emulator)
{
    const struct pg_a64_machine *machine = pg_emulator_a64_machine(emulator);
    const struct pg_a64_registers *ours = &machine->registers;
    bool authenticates = last_word >> 16 == 0xdac1 || (last_word & 0xffffff1f) == 0xd503211f;
    if (!are_equal(run->real.pc, ours->pc, true))
        return "the pc";
    for (size_t i = 0; i < PG_A64_SP_OR_ZERO; i++)
        if (!are_equal(run->real.regs[i], ours->general[i], authenticates || i == PG_A64_LINK))
            return "a general register";
    if (run->real.sp != ours->general[PG_A64_SP_OR_ZERO])
        return "the stack pointer";
    bool has_other_flags = (run->real.pstate >> PG_A64_FLAGS_SHIFT & 15) != ours->flags;
    return has_other_flags && pg_a64_knows(machine, PG_A64_FLAGS_BIT) ? "a flag" : NULL;
}

static bool start_from_tick(const struct run *run)
{
    uint64_t registers[PG_A64_REGISTERS + 1];
    memcpy(registers, &run->real, sizeof registers);
    return pg_emulator_start_at_tick(run->from_tick, run->pid, registers);
}

static bool start_from_state(struct run *run)
{
    struct pg_thread_state state = {0};
    struct iovec vectors = {state.vectors, sizeof(struct user_fpsimd_struct)},
                 pointer = {&state.thread_pointer, sizeof state.thread_pointer};
    if (!get_registers(run) || ptrace(PTRACE_GETREGSET, run->pid, NT_PRFPREG, &vectors) != 0 ||
        ptrace(PTRACE_GETREGSET, run->pid, NT_ARM_TLS, &pointer) != 0)
        return false;
    memcpy(state.registers, &run->real, (PG_A64_REGISTERS + 1) * sizeof *state.registers);
    state.flags = run->real.pstate;
    return pg_emulator_start_at_state(run->emulator, run->pid, &state);
}

static const char *difference(const struct run *run)
{
    const struct pg_a64_registers *ours = &pg_emulator_a64_machine(run->emulator)->registers;
    struct user_fpsimd_struct real;
    ptrace(PTRACE_GETREGSET, run->pid, NT_PRFPREG, &(struct iovec){&real, sizeof real});
    if (memcmp(real.vregs, ours->vectors, sizeof ours->vectors) != 0)
        return "a vector register";
    if (real.fpsr != ours->float_status || real.fpcr != ours->float_control)
        return "the floating-point state";
    return general_difference(run, run->emulator);
}

/* Each pair gives the bits that are fixed, and their values. Uniform words would rarely meet the small classes. */
static void invent_instruction(uint8_t *code)
{
    static const uint32_t classes[][2] = {
        {0, 0},
        {0x1c000000, 0x10000000}, /* with an immediate */
        {0x0e000000, 0x0a000000}, /* with registers */
        {0x3f20a400, 0x1a000000}, /* with flags */
        {0x7fe08000, 0x1ac00000}, /* two sources */
        {0x7ffe8000, 0x5ac00000}, /* one source */
        {0x7fffe000, 0x5ac00000}, /* the same, without authentication */
        {0x7f000000, 0x1b000000}, /* multiplications */
        {0x1c000000, 0x14000000}, /* branches */
        {0xff9ffc1f, 0xd61f0000}, /* branches to a register */
        {0xfffff01f, 0xd503201f}, /* hints */
        {0xffdffbc0, 0xd51b4000}, /* system registers */
        {0xffdfffc0, 0xd51b4400}, /* those of floating point */
        {0x0a000000, 0x08000000}, /* loads and stores */
        {0x3b3f0000, 0x39000000}, /* with a small offset */
        {0x3b000000, 0x38000000}, /* with an index, an update or an atomic operation */
        {0x3f200c00, 0x38200000}, /* atomic operations */
        {0x3f007c00, 0x08007c00}, /* exclusive and ordered ones */
        {0x3bff0000, 0x18000000}, /* literals */
        {0xbe000000, 0x0c000000}, /* structures */
        {0xbe1f0000, 0x0c000000}, /* the same, without an update */
        {0x0e000000, 0x0e000000}, /* NEON and floating point */
        {0xff200000, 0x1e200000}, /* floating point */
        {0x7f20fc00, 0x1e200000}, /* conversions */
        {0x9fe08400, 0x0e000400}, /* copies */
        {0xffe0ec10, 0x25200c00}, /* whilelo */
    };
    const uint32_t *class = classes[(size_t)random() % PG_LENGTH(classes)];
    uint32_t word = ((uint32_t)(random() << 16 ^ random()) & ~class[0]) | class[1];
    memcpy(code, &word, sizeof word);
    __builtin___clear_cache((char *)code, (char *)code + sizeof word);
}

/* Addresses near the boundary of two pages, small numbers, numbers at which arithmetic overflows, and any others. */
static uint64_t invent_value(const struct arena *arena)
{
    uint64_t small = (uint64_t)random() % 256 & (random() % 2 ? 0xf0 : 0xff), any;
    randomize((uint8_t *)&any, sizeof any);
    switch (random() % 8) {
    case 0: return any;
    case 1: return ((uint64_t)(random() % 2) << (random() % 2 ? 31 : 63)) - (uint64_t)(random() % 2);
    case 2:
    case 3: return small;
    default: return (uintptr_t)arena->data + PG_COPY_PAGE_SIZE - 128 + small;
    }
}

static void invent_registers(struct user_regs_struct *real, const struct arena *arena)
{
    for (size_t i = 0; i < PG_LENGTH(real->regs); i++)
        real->regs[i] = invent_value(arena);
    real->sp = invent_value(arena);
    real->pstate = (uint64_t)random() % 16 << PG_A64_FLAGS_SHIFT;
    real->pc = (uintptr_t)arena->code;
}

static void invent_vectors(const struct run *run)
{
    struct user_fpsimd_struct vectors = {.fpcr = (unsigned)(random() % 4) << 22};
    randomize((uint8_t *)vectors.vregs, sizeof vectors.vregs);
    ptrace(PTRACE_SETREGSET, run->pid, NT_PRFPREG, &(struct iovec){&vectors, sizeof vectors});
}
