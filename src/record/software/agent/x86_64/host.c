#include "record/software/agent/host.h"

#include <asm/hwcap2.h>
#include <asm/perf_regs.h>
#include <linux/audit.h>
#include <sys/auxv.h>

enum { HAS_RESTORER = 0x04000000, LEGACY_AREA_SIZE = 512, SOFTWARE_BYTES_OFFSET = 464 };

const uint16_t pg_host_elf_machine = EM_X86_64;
const uint32_t pg_host_audit_architecture = AUDIT_ARCH_X86_64;
const size_t pg_host_min_signal_stack = 2048;

static bool can_read_bases;

long pg_host_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long fourth __asm__("r10") = d, fifth __asm__("r8") = e, sixth __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

long pg_host_replace_signal_stack(const stack_t *stack, uintptr_t elsewhere)
{
    long result = SYS_sigaltstack;
    __asm__ volatile("xchg %%rdx, %%rsp\n syscall\n xchg %%rdx, %%rsp"
                     : "+a"(result), "+d"(elsewhere)
                     : "D"(stack), "S"(0L)
                     : "rcx", "r11", "memory");
    return result;
}

/* Unwinders know a signal frame by exactly these instructions, if the byte before them belongs to no function. */
__asm__(".pushsection .text\n nop\n"
        ".globl pg_host_return_from_signal\n .hidden pg_host_return_from_signal\n"
        "pg_host_return_from_signal:\n movq $15, %rax\n syscall\n"
        ".popsection");
__attribute__((visibility("hidden"))) void pg_host_return_from_signal(void);

void pg_host_complete_action(struct pg_kernel_action *action)
{
    action->flags |= HAS_RESTORER;
    action->restorer = pg_host_return_from_signal;
}

uintptr_t pg_host_stack_pointer(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

void pg_host_init(void)
{
    can_read_bases = getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
}

/* The frame holds an XSAVE area if the kernel has put its mark and the area's size into the FXSAVE area's spare bytes.
 */
static void save_vectors(const uint8_t *area, uint8_t *ret)
{
    const struct _fpx_sw_bytes *about = (const struct _fpx_sw_bytes *)(area + SOFTWARE_BYTES_OFFSET);
    size_t size = about->magic1 == FP_XSTATE_MAGIC1 ? about->xstate_size : LEGACY_AREA_SIZE;
    size = size < PG_MAX_VECTOR_BYTES ? size : PG_MAX_VECTOR_BYTES;
    __asm__ volatile("rep movsb" : "+D"(ret), "+S"(area), "+c"(size) : : "memory");
}

void pg_host_save_state(const ucontext_t *context, struct pg_thread_state *ret)
{
    static const uint8_t in_perf_order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX,    REG_RSI, REG_RDI, REG_RBP,
                                            REG_RSP, REG_RIP, REG_EFL, REG_CSGSFS, REG_R8,  REG_R9,  REG_R10,
                                            REG_R11, REG_R12, REG_R13, REG_R14,    REG_R15};
    for (size_t i = 0; i < sizeof in_perf_order; i++)
        ret->registers[i] = (uint64_t)context->uc_mcontext.gregs[in_perf_order[i]];
    ret->registers[PERF_REG_X86_CS] &= UINT16_MAX;
    ret->flags = ret->registers[PERF_REG_X86_FLAGS];
    if (can_read_bases)
        __asm__ volatile("rdfsbase %0\n rdgsbase %1" : "=r"(ret->thread_pointer), "=r"(ret->second_pointer));
    else
        __asm__ volatile("mov %%fs:0, %0" : "=r"(ret->thread_pointer));
    save_vectors((const uint8_t *)context->uc_mcontext.fpregs, ret->vectors);
}
