#include "record/software/x86_64/native.h"

#include <cpuid.h>
#include <stddef.h>
#include <sys/mman.h>
#include <xmmintrin.h>

#include "base/memory.h"
#include "record/software/faults.h"

enum { PAGE = 4096, SLOTS_SIZE = 2 << 20, MAX_SLOT_SIZE = 1024, ARITHMETIC_FLAGS = 0x8d5 };

/* A slot is named by its offset, which is even, plus this bit. */
enum { NEEDS_TRAMPOLINE = 1 };

/* Offsets in an XSAVE area, and the bits of the area's header that say which parts are not in their initial state. */
enum { X87_CONTROL_OFFSET = 0, MXCSR_OFFSET = 24, XMM_OFFSET = 160, HEADER_OFFSET = 512, YMM_OFFSET = 576 };
enum { HAS_YMM = 4, ZMM_PART = 6, LOW_VECTORS = 16, XMM_SIZE = 16, ZMM_UPPER_SIZE = 32 };

enum { DEFAULT_X87_CONTROL = 0x37f, DEFAULT_MXCSR = 0x1f80, RAISED_EXCEPTIONS = 0x3f };

/* One mapping, so that the trampoline finds the registers at a fixed distance. */
struct pg_native {
    bool faulted, has_avx;
    uint32_t zmm_offset; /* of the upper halves of zmm0 to zmm15 in an XSAVE area; 0 without AVX-512 */
    uint32_t used;       /* bytes of `slots` */
    const uint8_t *exit; /* where to go on if the running slot faults */
    _Alignas(PAGE) uint8_t scratch[PAGE];
    uint8_t guard_page[PAGE];
    struct pg_x86_registers registers;
    uint64_t host_stack, target;
    _Alignas(PAGE) uint8_t trampoline[PAGE];
    uint8_t slots[SLOTS_SIZE];
};

/* For the fault handler: the one that this thread is running, or ran last. */
static _Thread_local struct pg_native *running;

#define BEFORE_TRAMPOLINE(member) (offsetof(struct pg_native, trampoline) - offsetof(struct pg_native, member))
_Static_assert(BEFORE_TRAMPOLINE(registers) == 4096 && BEFORE_TRAMPOLINE(registers.flags) == 4096 - 128 &&
                   BEFORE_TRAMPOLINE(registers.vectors) == 4096 - 192 && BEFORE_TRAMPOLINE(host_stack) == 320 &&
                   BEFORE_TRAMPOLINE(target) == 312,
               "the trampoline's offsets");

/* Copied to `trampoline`. It swaps the registers, jumps to a slot, and swaps them back when the slot jumps to its exit.
 * Bits 0 to 2 of the XSAVE header are forced on because FXSAVE and the slots change those parts without noting it
 * there. pg_trampoline_call swaps only the flags, for a slot that sees to its own registers. It avoids popf, which is
 * slow. */
__asm__(".pushsection .rodata\n"
        /* Global, since link-time optimisation may part these from their users. */
        ".irp name, pg_trampoline, pg_trampoline_exit, pg_trampoline_sse, pg_trampoline_avx, pg_trampoline_call, "
        "pg_trampoline_return, pg_trampoline_end\n"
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
        "  orb $7, .Lvectors+512(%rip)\n"
        "  mov $0xe6, %eax\n xor %edx, %edx\n xrstor64 .Lvectors(%rip)\n"
        "  call pg_trampoline\n"
        "  mov $0xe6, %eax\n xor %edx, %edx\n xsave64 .Lvectors(%rip)\n"
        "  vzeroupper\n jmp .Lreset_sse\n"
        ".Lreset:\n"
        "  fninit\n"
        ".Lreset_sse:\n"
        "  pushq $0x1f80\n ldmxcsr (%rsp)\n pop %rax\n"
        "  ret\n"
        "pg_trampoline_call:\n"
        "  .irp r, rbx, rbp, r12, r13, r14, r15\n push %\\r\n .endr\n"
        "  movzwl .Lflags(%rip), %eax\n rol $8, %ax\n"
        "  and $8, %al\n add $0x78, %al\n sahf\n" /* the addition overflows if the overflow flag was set */
        "  call *.Ltarget(%rip)\n"
        "  pushfq\n popq .Lflags(%rip)\n"
        "  .irp r, r15, r14, r13, r12, rbp, rbx\n pop %\\r\n .endr\n"
        "pg_trampoline_return:\n"
        "  ret\n"
        "pg_trampoline_end:\n"
        ".popsection\n");

extern const uint8_t pg_trampoline[], pg_trampoline_exit[], pg_trampoline_sse[], pg_trampoline_avx[],
    pg_trampoline_call[], pg_trampoline_return[], pg_trampoline_end[];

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
    *ip = (greg_t)(native->trampoline + trampoline_offset(native->exit));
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
    if (native->has_avx && __get_cpuid_count(0xd, ZMM_PART, &a, &b, &c, &d) && b + a <= PG_VECTOR_STATE_SIZE)
        native->zmm_offset = b;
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

void pg_native_set_vectors(struct pg_native *native, const uint8_t *vectors)
{
    memcpy(native->registers.vectors, vectors, sizeof native->registers.vectors);
    if (!(vectors[HEADER_OFFSET] & HAS_YMM))
        memset(native->registers.vectors + YMM_OFFSET, 0, (size_t)LOW_VECTORS * XMM_SIZE);
}

void pg_native_set_default_controls(struct pg_native *native)
{
    memcpy(native->registers.vectors + X87_CONTROL_OFFSET, &(uint32_t){DEFAULT_X87_CONTROL}, sizeof(uint32_t));
    memcpy(native->registers.vectors + MXCSR_OFFSET, &(uint32_t){DEFAULT_MXCSR}, sizeof(uint32_t));
}

static void zero_zmm_upper(struct pg_native *native, size_t first, size_t count)
{
    if (native->zmm_offset)
        memset(native->registers.vectors + native->zmm_offset + first * ZMM_UPPER_SIZE, 0, count * ZMM_UPPER_SIZE);
}

void pg_native_zero_upper(struct pg_native *native)
{
    memset(native->registers.vectors + YMM_OFFSET, 0, (size_t)LOW_VECTORS * XMM_SIZE);
    zero_zmm_upper(native, 0, LOW_VECTORS);
}

bool pg_native_has_room(const struct pg_native *native, size_t instructions)
{
    return native->used + instructions * MAX_SLOT_SIZE <= SLOTS_SIZE;
}

void pg_native_unload_all(struct pg_native *native)
{
    native->used = 0;
}

static void put(struct pg_native *native, const void *bytes, size_t size)
{
    memcpy(native->slots + native->used, bytes, size);
    native->used += (uint32_t)size;
}

#define PUT(native, ...) put(native, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* The distance to `target` from the end of an instruction that has `bytes_after` more bytes. */
static void put_distance(struct pg_native *native, const void *target, size_t bytes_after)
{
    uintptr_t end = (uintptr_t)native->slots + native->used + sizeof(int32_t) + bytes_after;
    put(native, &(int32_t){(int32_t)((uintptr_t)target - end)}, sizeof(int32_t));
}

/* The ModRM byte and the displacement for a register and a place in memory. */
static void put_operands(struct pg_native *native, unsigned reg, const void *place, size_t bytes_after)
{
    PUT(native, (uint8_t)(reg % 8 << 3 | 5));
    put_distance(native, place, bytes_after);
}

static void put_vector_move(struct pg_native *native, unsigned reg, bool is_avx, bool stores)
{
    const uint8_t *vector = native->registers.vectors + (size_t)reg * XMM_SIZE;
    uint8_t is_low = reg < 8 ? 0x80 : 0;
    if (is_avx)
        PUT(native, 0xc5, is_low | 0x78, 0x10 + stores); /* vmovups */
    else
        PUT(native, is_low ? 0x40 : 0x44, 0x0f, 0x10 + stores); /* movups */
    put_operands(native, reg, vector + XMM_OFFSET, 0);
    if (!is_avx)
        return;
    uint8_t other_source = (uint8_t)((stores ? 15 : 15 - reg) << 3);
    PUT(native, 0xc4, is_low | 0x63, other_source | 5, 0x18 + stores); /* vinsertf128 or vextractf128 */
    put_operands(native, reg, vector + YMM_OFFSET, 1);
    PUT(native, 1);
}

static void put_moves(struct pg_native *native, const struct pg_x86_native_form *form, bool stores)
{
    for (unsigned reg = 0; reg < PG_GENERAL_REGISTERS; reg++) {
        if (form->general >> reg & 1) {
            PUT(native, reg < 8 ? 0x48 : 0x4c, stores ? 0x89 : 0x8b); /* mov */
            put_operands(native, reg, &native->registers.general[reg], 0);
        }
        if (form->vectors >> reg & 1)
            put_vector_move(native, reg, form->register_set == PG_AVX_SET, stores);
    }
    if (form->register_set != PG_GENERAL_SET) {
        PUT(native, 0x0f, 0xae); /* ldmxcsr or stmxcsr */
        put_operands(native, stores ? 3 : 2, native->registers.vectors + MXCSR_OFFSET, 0);
    }
}

uint32_t pg_native_load(struct pg_native *native, const struct pg_x86_native_form *form)
{
    uint32_t slot = native->used += native->used % 2;
    if (form->needs_trampoline) {
        put(native, form->bytes, form->size);
        PUT(native, 0xe9); /* jmp */
        put_distance(native, native->trampoline + trampoline_offset(pg_trampoline_exit), 0);
        return slot | NEEDS_TRAMPOLINE;
    }
    put_moves(native, form, false);
    put(native, form->bytes, form->size);
    put_moves(native, form, true);
    if (form->register_set == PG_AVX_SET)
        PUT(native, 0xc5, 0xf8, 0x77); /* vzeroupper */
    PUT(native, 0xc3);                 /* ret */
    return slot;
}

/* The checks of indirect calls would look for a signature in front of the trampoline, and that is data. */
#ifdef __clang__
__attribute__((no_sanitize("function")))
#endif
static bool enter(struct pg_native *native, const uint8_t *entry, const uint8_t *exit)
{
    native->exit = exit;
    native->faulted = false;
    running = native;
    ((void (*)(void))(native->trampoline + trampoline_offset(entry)))();
    return !native->faulted;
}

bool pg_native_run(struct pg_native *native, uint32_t slot, enum pg_register_set set, unsigned changed_vector)
{
    static const uint8_t *const entries[] = {pg_trampoline, pg_trampoline_sse, pg_trampoline_avx};
    if (set == PG_AVX_SET && !native->has_avx)
        return false;
    native->target = (uintptr_t)native->slots + (slot & ~(uint32_t)NEEDS_TRAMPOLINE);
    if (slot & NEEDS_TRAMPOLINE) {
        native->registers.flags &= ARITHMETIC_FLAGS;
        return enter(native, entries[set], pg_trampoline_exit);
    }
    bool ran = enter(native, pg_trampoline_call, pg_trampoline_return);
    if (set == PG_GENERAL_SET)
        return ran;
    uint32_t control;
    memcpy(&control, native->registers.vectors + MXCSR_OFFSET, sizeof control);
    if ((control & ~(uint32_t)RAISED_EXCEPTIONS) != DEFAULT_MXCSR)
        _mm_setcsr(DEFAULT_MXCSR);
    if (set == PG_AVX_SET && changed_vector < LOW_VECTORS)
        zero_zmm_upper(native, changed_vector, 1);
    return ran;
}
