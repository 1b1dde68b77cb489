#include "record/software/aarch64/native.h"

#include <stddef.h>
#include <sys/mman.h>

#include "record/software/faults.h"

enum { SLOT_BITS = 13, SLOTS = 1 << SLOT_BITS, SLOTS_PER_HASH = 4 };
#define RETURN UINT32_C(0xd65f03c0)

struct pg_a64_native {
    struct native_slot {
        uint32_t word, return_word;
    } slots[SLOTS];
};

/* For the fault handler: the slot that this thread is running, which it sets to NULL. */
static _Thread_local const struct native_slot *volatile running;

_Static_assert(offsetof(struct pg_a64_registers, flags) == 512 &&
                   offsetof(struct pg_a64_registers, float_control) == 520 &&
                   offsetof(struct pg_a64_registers, float_status) == 528,
               "the offsets in call_slot");

struct pg_error *pg_a64_native_create(struct pg_a64_native **ret)
{
    void *memory = mmap(NULL, sizeof **ret, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return pg_error_no_memory();
    *ret = memory;
    return pg_make_executable(memory, sizeof **ret);
}

void pg_a64_native_destroy(struct pg_a64_native *native)
{
    if (native)
        munmap(native, sizeof *native);
}

static bool recover(ucontext_t *context)
{
    if (!running || context->uc_mcontext.pc != (uintptr_t)running)
        return false;
    context->uc_mcontext.pc += PG_A64_SIZE;
    running = NULL;
    return true;
}

struct pg_emulator_thread *pg_emulator_thread_begin(void)
{
    return pg_faults_begin(recover);
}

static const struct native_slot *find_slot(struct pg_a64_native *native, uint32_t word)
{
    uint32_t hash = word * UINT32_C(0x9e3779b1) >> (32 - SLOT_BITS);
    struct native_slot *slot = &native->slots[hash];
    for (uint32_t other = 1; slot->word && slot->word != word && other <= SLOTS_PER_HASH; other++)
        slot = &native->slots[hash ^ other % SLOTS_PER_HASH];
    if (slot->word != word) {
        *slot = (struct native_slot){word, RETURN};
        __builtin___clear_cache((char *)slot, (char *)(slot + 1));
    }
    return slot;
}

/* Writing the control register is slow, and the thread's value is nearly always our own, which is 0. */
static uint64_t call_slot(const struct native_slot *slot, struct pg_a64_registers *registers, uint64_t general)
{
    register uint64_t first __asm__("x0") = general;
    __asm__ volatile(".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                     "  ldr q\\n, [%[registers], 16 * \\n]\n"
                     ".endr\n"
                     "  ldr x9, [%[registers], 512]\n lsl x9, x9, 28\n msr nzcv, x9\n"
                     "  ldr x9, [%[registers], 528]\n msr fpsr, x9\n"
                     "  ldr x10, [%[registers], 520]\n cbz x10, 1f\n msr fpcr, x10\n"
                     "1: blr %[slot]\n"
                     "  cbz x10, 2f\n msr fpcr, xzr\n"
                     "2: mrs x9, fpsr\n str x9, [%[registers], 528]\n"
                     "  mrs x9, nzcv\n lsr x9, x9, 28\n str x9, [%[registers], 512]\n"
                     ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                     "  str q\\n, [%[registers], 16 * \\n]\n"
                     ".endr\n"
                     : "+&r"(first)
                     : [registers] "r"(registers), [slot] "r"(slot)
                     : "x9", "x10", "x30", "cc", "memory", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9",
                       "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23",
                       "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31");
    return first;
}

bool pg_a64_native_run(struct pg_a64_native *native, uint32_t word, struct pg_a64_registers *registers,
                       uint64_t *general)
{
    const struct native_slot *slot = find_slot(native, word);
    running = slot;
    *general = call_slot(slot, registers, *general);
    return running;
}
