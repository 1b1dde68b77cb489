#pragma once

#include "../lockstep.h"
#include "record/software/x86_64/decode.h"
#include "record/software/x86_64/emulator.h"

enum { ARITHMETIC_FLAGS = 0x8d5, XMM_START = 160, XMM_SIZE = 256 };
enum { ARENA_PLACE = MAP_32BIT, PREDICTS_FAULTS = true }; /* an address there survives 32-bit addressing */

static uint64_t instruction_pointer(const struct run *run)
{
    return run->real.rip;
}

static bool run_past_breakpoint(struct run *run)
{
    return resume(run, PTRACE_CONT);
}

static bool is_repeated_string(const struct run *run, uint64_t ip)
{
    uint8_t code[PG_MAX_INSTRUCTION_SIZE] = {0};
    struct pg_x86_native_form form;
    pg_remote_read(run->pid, ip, code, sizeof code);
    return pg_x86_decode_step((struct pg_str){(const char *)code, sizeof code}, &form).repeated;
}

/* The processor stops after each round of a REP instruction. */
static bool step_whole(struct run *run)
{
    uint64_t ip = run->real.rip;
    while (resume(run, PTRACE_SINGLESTEP))
        if (run->real.rip != ip || !is_repeated_string(run, ip))
            return true;
    return false;
}

static const char *general_difference(const struct run *run, const struct pg_emulator *emulator)
{
    const struct user_regs_struct *real = &run->real;
    const struct pg_x86_registers *ours = pg_emulator_x86_registers(emulator);
    const uint64_t general[] = {real->rax, real->rcx, real->rdx, real->rbx, real->rsp, real->rbp, real->rsi, real->rdi,
                                real->r8,  real->r9,  real->r10, real->r11, real->r12, real->r13, real->r14, real->r15};
    if (real->rip != ours->ip)
        return "the instruction pointer";
    if (memcmp(general, ours->general, sizeof general) != 0)
        return "a general register";
    return (real->eflags ^ ours->flags) & ARITHMETIC_FLAGS ? "a flag" : NULL;
}

static struct pg_thread_state general_state(const struct run *run)
{
    const struct user_regs_struct *r = &run->real;
    return (struct pg_thread_state){.registers = {r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->rsp,
                                                  r->rip, r->eflags & ~0x100U, r->cs, r->r8, r->r9, r->r10, r->r11,
                                                  r->r12, r->r13, r->r14, r->r15},
                                    .thread_pointer = r->fs_base,
                                    .second_pointer = r->gs_base};
}

static bool start_from_tick(const struct run *run)
{
    struct pg_thread_state state = general_state(run);
    return pg_emulator_start_at_tick(run->from_tick, run->pid, state.registers);
}

static bool start_from_state(struct run *run)
{
    if (!get_registers(run) || run->real.eflags & 0x100U)
        return false;
    struct pg_thread_state state = general_state(run);
    return (ptrace(PTRACE_GETREGSET, run->pid, NT_X86_XSTATE, &(struct iovec){state.vectors, sizeof state.vectors}) ==
                0 ||
            ptrace(PTRACE_GETFPREGS, run->pid, NULL, state.vectors) == 0) &&
           pg_emulator_start_at_state(run->emulator, run->pid, &state);
}

static const char *difference(const struct run *run)
{
    const char *wrong = general_difference(run, run->emulator);
    if (wrong)
        return wrong;
    const struct pg_x86_registers *ours = pg_emulator_x86_registers(run->emulator);
    struct user_fpregs_struct vectors;
    ptrace(PTRACE_GETFPREGS, run->pid, NULL, &vectors);
    return memcmp(vectors.xmm_space, ours->vectors + XMM_START, XMM_SIZE) != 0 ? "a vector register" : NULL;
}

static void invent_instruction(uint8_t *code)
{
    static const uint8_t prefixes[] = {0x66, 0x66, 0xf2, 0xf3, 0x67, 0xf0, 0x2e, 0x64};
    randomize(code, PG_MAX_INSTRUCTION_SIZE + 1);
    long kind = random() % 8;
    if (kind < 5 && random() % 2)
        *code++ = prefixes[random() % 8];
    if (kind < 5 && random() % 2)
        *code++ = (uint8_t)(0x40 + random() % 16);
    if (kind >= 2 && kind < 5)
        *code++ = 0x0f;
    if (kind == 4)
        *code = random() % 2 ? 0x38 : 0x3a;
    if (kind < 5)
        return;
    code[0] = kind == 5 ? 0xc4 : 0x62;
    code[1] = (uint8_t)((code[1] & (kind == 5 ? 0xe0 : 0xf0)) | (1 + random() % 3));
    code[2] |= (random() % 2 ? 0x78 : 0) | (kind == 5 ? 0 : 4);
    code[3] = kind == 5 ? code[3] : (code[3] & 0x77) | 8;
}

/* Addresses near the boundary of two pages, and small numbers. */
static void invent_registers(struct user_regs_struct *real, const struct arena *arena)
{
    unsigned long long *general[] = {&real->rax, &real->rcx, &real->rdx, &real->rbx, &real->rsp, &real->rbp,
                                     &real->rsi, &real->rdi, &real->r8,  &real->r9,  &real->r10, &real->r11,
                                     &real->r12, &real->r13, &real->r14, &real->r15};
    for (size_t i = 0; i < PG_LENGTH(general); i++) {
        uint64_t small = (uint64_t)random() % 256 & (random() % 2 ? 0xc0 : 0xff);
        *general[i] = random() % 4 ? (uintptr_t)arena->data + PG_COPY_PAGE_SIZE - 128 + small : small;
    }
    real->eflags = (uint64_t)random() & ARITHMETIC_FLAGS;
    real->rip = (uintptr_t)arena->code;
    real->orig_rax = UINT64_MAX;
    real->fs_base = 64;
}

static void invent_vectors(const struct run *run)
{
    struct user_fpregs_struct vectors;
    ptrace(PTRACE_GETFPREGS, run->pid, NULL, &vectors);
    randomize((uint8_t *)vectors.xmm_space, XMM_SIZE);
    ptrace(PTRACE_SETFPREGS, run->pid, NULL, &vectors);
}
