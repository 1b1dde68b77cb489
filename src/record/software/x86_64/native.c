#include "record/software/x86_64/native.h"

#include <cpuid.h>
#include <stddef.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "record/software/faults.h"

enum { PAGE = 4096, SLOT_SIZE = 32, JUMP_SIZE = 5, ARITHMETIC_FLAGS = 0x8d5 };

/* One mapping, so that the trampoline finds the registers at a fixed distance. */
struct pg_native {
    bool faulted, has_avx;
    _Alignas(PAGE) uint8_t scratch[PAGE];
    uint8_t guard_page[PAGE];
    struct pg_x86_registers registers;
    uint64_t host_stack, target;
    _Alignas(PAGE) uint8_t trampoline[PAGE];
    uint8_t slots[PG_NATIVE_SLOTS][SLOT_SIZE];
};

/* For the fault handler: the one that this thread is running, or ran last. */
static _Thread_local struct pg_native *running;

#define BEFORE_TRAMPOLINE(member) (offsetof(struct pg_native, trampoline) - offsetof(struct pg_native, member))
_Static_assert(BEFORE_TRAMPOLINE(registers) == 4096 && BEFORE_TRAMPOLINE(registers.flags) == 4096 - 128 &&
                   BEFORE_TRAMPOLINE(registers.vectors) == 4096 - 192 && BEFORE_TRAMPOLINE(host_stack) == 320 &&
                   BEFORE_TRAMPOLINE(target) == 312,
               "the trampoline's offsets");

/* Copied to `trampoline`. It swaps the registers, jumps to a slot, and swaps them back when the slot jumps to its exit.
 * Bit 0 and 1 of the XSAVE header are forced on because FXSAVE changes those parts without noting it there. */
__asm__(".pushsection .rodata\n"
        /* Global, since link-time optimisation may part these from their users. */
        ".irp name, pg_trampoline, pg_trampoline_exit, pg_trampoline_sse, pg_trampoline_avx, pg_trampoline_end\n"
        " .globl \\name\n .hidden \\name\n .endr\n"
        ".set .Lregisters, pg_trampoline - 4096\n"
        ".set .Lflags, .Lregisters + 128\n"
        ".set .Lvectors, .Lregisters + 192\n"
        ".set .Lhost_stack, pg_trampoline - 320\n"
        ".set .Ltarget, pg_trampoline - 312\n"
        "pg_trampoline:\n"
        "  .irp r, rbx, rbp, r12, r13, r14, r15\n push %\\r\n .endr\n"
        "  mov %rsp, .Lhost_stack(%rip)\n"
        "  pushq .Lflags(%rip)\n popfq\n"
        "  mov .Lregisters(%rip), %rax\n mov .Lregisters+8(%rip), %rcx\n"
        "  mov .Lregisters+16(%rip), %rdx\n mov .Lregisters+24(%rip), %rbx\n"
        "  mov .Lregisters+32(%rip), %rsp\n mov .Lregisters+40(%rip), %rbp\n"
        "  mov .Lregisters+48(%rip), %rsi\n mov .Lregisters+56(%rip), %rdi\n"
        "  .irp n, 8, 9, 10, 11, 12, 13, 14, 15\n mov .Lregisters+8*\\n(%rip), %r\\n\n .endr\n"
        "  jmp *.Ltarget(%rip)\n"
        "pg_trampoline_exit:\n"
        "  mov %rax, .Lregisters(%rip)\n mov %rcx, .Lregisters+8(%rip)\n"
        "  mov %rdx, .Lregisters+16(%rip)\n mov %rbx, .Lregisters+24(%rip)\n"
        "  mov %rsp, .Lregisters+32(%rip)\n mov %rbp, .Lregisters+40(%rip)\n"
        "  mov %rsi, .Lregisters+48(%rip)\n mov %rdi, .Lregisters+56(%rip)\n"
        "  .irp n, 8, 9, 10, 11, 12, 13, 14, 15\n mov %r\\n, .Lregisters+8*\\n(%rip)\n .endr\n"
        "  mov .Lhost_stack(%rip), %rsp\n"
        "  pushfq\n popq .Lflags(%rip)\n"
        "  .irp r, r15, r14, r13, r12, rbp, rbx\n pop %\\r\n .endr\n"
        "  ret\n"
        "pg_trampoline_sse:\n"
        "  fxrstor64 .Lvectors(%rip)\n call pg_trampoline\n fxsave64 .Lvectors(%rip)\n"
        "  jmp .Lreset\n"
        "pg_trampoline_avx:\n"
        "  orb $3, .Lvectors+512(%rip)\n"
        "  mov $0xe6, %eax\n xor %edx, %edx\n xrstor64 .Lvectors(%rip)\n"
        "  call pg_trampoline\n"
        "  mov $0xe6, %eax\n xor %edx, %edx\n xsave64 .Lvectors(%rip)\n"
        "  vzeroupper\n jmp .Lreset_sse\n"
        ".Lreset:\n"
        "  fninit\n"
        ".Lreset_sse:\n"
        "  pushq $0x1f80\n ldmxcsr (%rsp)\n pop %rax\n"
        "  ret\n"
        "pg_trampoline_end:\n"
        ".popsection\n");

extern const uint8_t pg_trampoline[], pg_trampoline_exit[], pg_trampoline_sse[], pg_trampoline_avx[],
    pg_trampoline_end[];

static size_t trampoline_offset(const uint8_t *label)
{
    return (uintptr_t)label - (uintptr_t)pg_trampoline;
}

static bool recover(ucontext_t *context)
{
    struct pg_native *native = running;
    greg_t *ip = &context->uc_mcontext.gregs[REG_RIP];
    if (!native || (uintptr_t)*ip - (uintptr_t)native->slots >= sizeof native->slots)
        return false;
    native->faulted = true;
    *ip = (greg_t)(native->trampoline + trampoline_offset(pg_trampoline_exit));
    return true;
}

struct pg_emulator_thread *pg_emulator_thread_begin(void)
{
    return pg_faults_begin(recover);
}

struct pg_error *pg_native_create(struct pg_native **ret)
{
    struct pg_native *native = mmap(NULL, sizeof *native, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (native == MAP_FAILED)
        return pg_error_no_memory();
    struct pg_error *error = mprotect(native->guard_page, PAGE, PROT_NONE) != 0
                                 ? pg_error_no_memory()
                                 : pg_make_executable(native->trampoline, PAGE + sizeof native->slots);
    if (error) {
        munmap(native, sizeof *native);
        return error;
    }
    unsigned a, b, c = 0, d;
    native->has_avx = __get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE && c & bit_AVX;
    memcpy(native->trampoline, pg_trampoline, trampoline_offset(pg_trampoline_end));
    *ret = native;
    return NULL;
}

void pg_native_destroy(struct pg_native *native)
{
    if (native)
        munmap(native, sizeof *native);
}

struct pg_x86_registers *pg_native_registers(struct pg_native *native)
{
    return &native->registers;
}

uint8_t *pg_native_scratch_end(struct pg_native *native)
{
    return (uint8_t *)native + offsetof(struct pg_native, guard_page);
}

void pg_native_load(struct pg_native *native, uint32_t slot, struct pg_str instruction)
{
    uint8_t *jump = mempcpy(native->slots[slot], instruction.data, instruction.size);
    int32_t distance = (int32_t)((intptr_t)(native->trampoline + trampoline_offset(pg_trampoline_exit)) -
                                 (intptr_t)(jump + JUMP_SIZE));
    jump[0] = 0xe9;
    memcpy(jump + 1, &distance, sizeof distance);
}

/* The checks of indirect calls would look for a signature in front of the trampoline, and that is data. */
#ifdef __clang__
__attribute__((no_sanitize("function")))
#endif
bool pg_native_run(struct pg_native *native, uint32_t slot, enum pg_register_set set)
{
    if (set == PG_AVX_SET && !native->has_avx)
        return false;
    const uint8_t *entry = set == PG_GENERAL_SET       ? pg_trampoline
                           : set == PG_X87_AND_SSE_SET ? pg_trampoline_sse
                                                       : pg_trampoline_avx;
    native->registers.flags &= ARITHMETIC_FLAGS;
    native->target = (uintptr_t)native->slots[slot];
    native->faulted = false;
    running = native;
    ((void (*)(void))(native->trampoline + trampoline_offset(entry)))();
    return !native->faulted;
}
