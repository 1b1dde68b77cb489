#include "record/software/agent/host.h"

#include <asm/perf_regs.h>
#include <linux/audit.h>
#include <sys/user.h>

const uint16_t pg_host_elf_machine = EM_AARCH64;
const uint32_t pg_host_audit_architecture = AUDIT_ARCH_AARCH64;
const size_t pg_host_min_signal_stack = 5120;

long pg_host_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c,
                     x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

long pg_host_replace_signal_stack(const stack_t *stack, uintptr_t elsewhere)
{
    register long x8 __asm__("x8") = SYS_sigaltstack, x0 __asm__("x0") = (long)stack, x1 __asm__("x1") = 0;
    __asm__ volatile("mov x9, sp\n mov sp, %3\n svc 0\n mov sp, x9"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(elsewhere)
                     : "x9", "memory");
    return x0;
}

/* A handler returns through the vDSO. */
void pg_host_complete_action(struct pg_kernel_action *action)
{
    (void)action;
}

uintptr_t pg_host_stack_pointer(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

void pg_host_init(void)
{
}

/* The kernel puts the record of the vector registers first in the frame. */
void pg_host_save_state(const ucontext_t *context, struct pg_thread_state *ret)
{
    const mcontext_t *machine = &context->uc_mcontext;
    for (size_t i = 0; i < PERF_REG_ARM64_SP; i++)
        ret->registers[i] = machine->regs[i];
    ret->registers[PERF_REG_ARM64_SP] = machine->sp;
    ret->registers[PERF_REG_ARM64_PC] = machine->pc;
    ret->flags = machine->pstate;
    ret->thread_pointer = (uintptr_t)__builtin_thread_pointer();

    const struct fpsimd_context *saved = (const struct fpsimd_context *)machine->__reserved;
    struct user_fpsimd_struct *vectors = (struct user_fpsimd_struct *)ret->vectors;
    for (size_t i = 0; i < sizeof saved->vregs / sizeof *saved->vregs; i++)
        vectors->vregs[i] = saved->vregs[i];
    vectors->fpsr = saved->fpsr;
    vectors->fpcr = saved->fpcr;
}
