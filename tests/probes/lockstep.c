/* lockstep [+]LIMIT COMMAND...: single-steps a command beside the emulator, and compares their registers at each
 * step. It starts at the first int3 of the command, or with "+" at its first instruction.
 *
 * lockstep COUNT: does the same for random instructions, and compares memory too.
 *
 * A second emulator starts every few steps from only the registers that a tick carries. It must agree as well, until it
 * says that it needs the others. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/software/x86_64/decode.h"
#include "record/software/x86_64/emulator.h"

enum { RESTART_EVERY = 5000, TICK_EVERY = 97, ARITHMETIC_FLAGS = 0x8d5, XMM_START = 160, XMM_SIZE = 256 };

struct run {
    pid_t pid;
    struct user_regs_struct real;
    struct pg_emulator *emulator, *from_tick;
};

static bool resume(struct run *run, enum __ptrace_request how)
{
    int status;
    return ptrace(how, run->pid, NULL, NULL) == 0 && waitpid(run->pid, &status, 0) == run->pid && WIFSTOPPED(status) &&
           WSTOPSIG(status) == SIGTRAP && ptrace(PTRACE_GETREGS, run->pid, NULL, &run->real) == 0;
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

static bool start_from_tick(const struct run *run)
{
    const struct user_regs_struct *r = &run->real;
    const uint64_t registers[] = {
        r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->rsp, r->rip, r->eflags & ~0x100U,
        r->cs,  r->r8,  r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
    return pg_emulator_start_at_tick(run->from_tick, run->pid, registers);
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

static void describe(const struct run *run, const char *what, uint64_t ip)
{
    uint8_t code[8] = {0};
    pg_remote_read(run->pid, ip, code, sizeof code);
    printf("%s:", what);
    for (size_t i = 0; i < sizeof code; i++)
        printf(" %02x", code[i]);
    printf("\n");
}

static bool compare(struct run *run, uint64_t limit)
{
    uint64_t steps = 0, branches = 0, from_tick = 0;
    for (bool stuck = true, follows = false; steps < limit; steps++) {
        if ((stuck || steps % RESTART_EVERY == 0) && !pg_emulator_start_at_stop(run->emulator, run->pid))
            break;
        follows = (follows && steps % TICK_EVERY) || start_from_tick(run);
        follows = follows && pg_emulator_run(run->from_tick, 1).end <= PG_RUN_AT_LIMIT;
        from_tick += follows;
        uint64_t ip = run->real.rip;
        enum pg_run_end end = pg_emulator_run(run->emulator, 1).end;
        branches += end <= PG_RUN_CALLED;
        if ((stuck = end > PG_RUN_AT_LIMIT))
            describe(run, "stuck", ip);
        if (!step_whole(run))
            break;
        const char *wrong = stuck ? NULL : difference(run);
        if (!wrong && follows && general_difference(run, run->from_tick))
            wrong = "the run from a tick";
        if (wrong) {
            describe(run, wrong, ip);
            return false;
        }
    }
    printf("agreed on %" PRIu64 " steps and %" PRIu64 " branches; %" PRIu64 " steps needed only a tick\n", steps,
           branches, from_tick);
    return true;
}

/* Shared with the child, at an address that survives 32-bit addressing. */
struct arena {
    uint8_t code[PG_COPY_PAGE_SIZE], data[2 * PG_COPY_PAGE_SIZE];
};

static void randomize(uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)random();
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

static const char *try_instruction(struct run *run, struct arena *arena, uint64_t *compared)
{
    uint8_t predicted[sizeof arena->data];
    invent_instruction(arena->code);
    invent_registers(&run->real, arena);
    if (ptrace(PTRACE_SETREGS, run->pid, NULL, &run->real) != 0 || !pg_emulator_start_at_stop(run->emulator, run->pid))
        return "no start";
    pg_memory_copy_read(pg_emulator_memory(run->emulator), (uintptr_t)arena->data, predicted, sizeof predicted);
    if (pg_emulator_run(run->emulator, 1).end > PG_RUN_AT_LIMIT)
        return NULL;
    if (!step_whole(run))
        return "a fault";
    ++*compared;
    pg_memory_copy_read(pg_emulator_memory(run->emulator), (uintptr_t)arena->data, predicted, sizeof predicted);
    return memcmp(predicted, arena->data, sizeof predicted) != 0 ? "memory" : difference(run);
}

static bool compare_random(struct run *run, struct arena *arena, uint64_t count)
{
    struct user_fpregs_struct vectors;
    uint64_t compared = 0;
    ptrace(PTRACE_GETREGS, run->pid, NULL, &run->real);
    ptrace(PTRACE_GETFPREGS, run->pid, NULL, &vectors);
    for (uint64_t i = 0; i < count; i++) {
        if (i % 64 == 0) {
            randomize(arena->data, sizeof arena->data);
            randomize((uint8_t *)vectors.xmm_space, XMM_SIZE);
            ptrace(PTRACE_SETFPREGS, run->pid, NULL, &vectors);
        }
        const char *wrong = try_instruction(run, arena, &compared);
        if (wrong) {
            describe(run, wrong, (uintptr_t)arena->code);
            return false;
        }
    }
    printf("agreed on %" PRIu64 " steps\n", compared);
    return true;
}

static bool compare_command(struct run *run, const char *limit)
{
    return resume(run, *limit == '+' ? PTRACE_SINGLESTEP : PTRACE_CONT) && compare(run, strtoull(limit, NULL, 10));
}

int main(int argc, char **argv)
{
    struct run run = {0};
    struct arena *arena = /* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec) */
        mmap(NULL, sizeof *arena, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_SHARED | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    if (argc < 2 || arena == MAP_FAILED || (run.pid = fork()) < 0)
        return 2;
    if (!run.pid) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        if (argc > 2)
            execv(argv[2], argv + 2);
        else
            raise(SIGTRAP);
        _exit(127);
    }
    waitpid(run.pid, NULL, 0);
    struct pg_emulator_thread *thread = pg_emulator_thread_begin();
    bool agreed =
        !pg_emulator_create(&run.emulator) && !pg_emulator_create(&run.from_tick) &&
        (argc > 2 ? compare_command(&run, argv[1]) : compare_random(&run, arena, strtoull(argv[1], NULL, 10)));
    pg_emulator_destroy(run.from_tick);
    pg_emulator_destroy(run.emulator);
    pg_emulator_thread_end(thread);
    if (waitpid(run.pid, NULL, WNOHANG) == 0 && kill(run.pid, SIGKILL) == 0)
        waitpid(run.pid, NULL, 0);
    return !agreed;
}
