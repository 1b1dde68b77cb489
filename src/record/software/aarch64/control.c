/* Branches, hints, barriers and system registers. */
#include <sys/syscall.h>
#include <unistd.h>

#include "record/software/aarch64/groups.h"

enum { UNTAGGED_BITS = 56, MAX_THREAD_BLOCK_SIZE = 4096, MAX_FIRST_TLS_OFFSET = 4096, MAX_ZEROED_BLOCK = 2048 };

/* The bits 5 to 20 of mrs, msr and dc. */
enum system_register {
    CACHE_TYPE = 0xd801,
    ZEROED_BLOCK_SIZE = 0xd807,
    FLAGS = 0xda10,
    FLOAT_CONTROL = 0xda20,
    FLOAT_STATUS = 0xda21,
    THREAD_POINTER = 0xde82,
    ZERO_A_BLOCK = 0x5ba1,
};

static enum pg_run_end jump_by(struct pg_a64_machine *machine, uint32_t word, unsigned low, unsigned width, bool taken)
{
    if (!taken)
        return PG_A64_WENT_ON;
    machine->registers.pc += (uint64_t)pg_a64_signed_field(word, low, width) * PG_A64_SIZE;
    return PG_RUN_JUMPED;
}

static enum pg_run_end jump_to_register(struct pg_a64_machine *machine, uint32_t word)
{
    enum { JUMP, CALL, RETURN };
    struct pg_a64_registers *registers = &machine->registers;
    uint32_t kind = pg_a64_field(word, 21, 3);
    bool is_signed = pg_a64_bit(word, 11);
    if (kind > RETURN || (kind == RETURN && is_signed && pg_a64_field(word, 0, 10) != 0x3ff))
        return PG_RUN_BLOCKED;
    uint64_t target =
        kind == RETURN && is_signed ? registers->general[PG_A64_LINK] : pg_a64_read(machine, word, PG_A64_RN);
    if (kind == CALL)
        registers->general[PG_A64_LINK] = registers->pc + PG_A64_SIZE;
    registers->pc = pg_a64_low_bits(is_signed ? pg_a64_strip_signature(target) : target, UNTAGGED_BITS);
    return kind == CALL ? PG_RUN_CALLED : PG_RUN_JUMPED;
}

/* A loop that yields or waits for an event waits for another thread, which it would do for ever on a copy. */
static enum pg_run_end take_hint(struct pg_a64_machine *machine, uint32_t hint)
{
    enum { YIELD = 1, WAIT_FOR_INTERRUPT = 3, STRIP_LINK = 7, CHECK_17_A = 12, CHECK_17_B = 14, FIRST_CHECK_LINK = 28 };
    uint64_t *general = machine->registers.general;
    if (hint == STRIP_LINK || (hint & ~3U) == FIRST_CHECK_LINK)
        general[PG_A64_LINK] = pg_a64_strip_signature(general[PG_A64_LINK]);
    if (hint == CHECK_17_A || hint == CHECK_17_B)
        general[17] = pg_a64_strip_signature(general[17]);
    return hint >= YIELD && hint <= WAIT_FOR_INTERRUPT ? PG_RUN_BLOCKED : PG_A64_WENT_ON;
}

/* A thread pointer points to the address of a table, whose third word is the address of the first thread-local
 * variables. Those follow the two words at the thread pointer. */
static bool is_thread_pointer(struct pg_a64_machine *machine, uint64_t address)
{
    uint64_t table, variables;
    return pg_a64_load(machine, address, &table, sizeof table) && table % 16 == 0 && table &&
           pg_a64_load(machine, table + 16, &variables, sizeof variables) &&
           variables - (address + 16) < MAX_FIRST_TLS_OFFSET;
}

/* glibc keeps a thread's list of robust mutexes in a block that ends at the thread pointer, and the kernel tells where
 * that list is. The distance between the two depends on the version of glibc. */
static void find_thread_pointer(struct pg_a64_machine *machine)
{
    uint64_t list = 0, *reach = &machine->thread_block_reach;
    size_t list_size;
    if (syscall(SYS_get_robust_list, machine->memory.tid, &list, &list_size) != 0 || !list)
        return;
    list &= ~UINT64_C(15);
    if (!is_thread_pointer(machine, list + *reach))
        for (*reach = 0; *reach < MAX_THREAD_BLOCK_SIZE && !is_thread_pointer(machine, list + *reach);)
            *reach += 16;
    if (*reach < MAX_THREAD_BLOCK_SIZE) {
        machine->registers.thread_pointer = list + *reach;
        machine->unknown &= ~(UINT64_C(1) << PG_A64_THREAD_POINTER_BIT);
    }
}

/* The kernel gives every thread the same values in these two registers. */
static uint64_t own_cache_type(void)
{
    uint64_t value;
    __asm__("mrs %0, ctr_el0" : "=r"(value));
    return value;
}

static uint64_t own_zeroed_block_size(void)
{
    uint64_t value;
    __asm__("mrs %0, dczid_el0" : "=r"(value));
    return value;
}

static enum pg_run_end read_system_register(struct pg_a64_machine *machine, uint32_t word, uint32_t name)
{
    const struct pg_a64_registers *registers = &machine->registers;
    uint64_t value;
    bool is_known = true;
    switch (name) {
    case CACHE_TYPE: value = own_cache_type(); break;
    case ZEROED_BLOCK_SIZE: value = own_zeroed_block_size(); break;
    case FLOAT_CONTROL: value = registers->float_control; break;
    case FLAGS:
        value = registers->flags << PG_A64_FLAGS_SHIFT;
        is_known = pg_a64_knows(machine, PG_A64_FLAGS_BIT);
        break;
    case FLOAT_STATUS:
        value = registers->float_status;
        is_known = pg_a64_knows(machine, PG_A64_FLOAT_STATUS_BIT);
        break;
    case THREAD_POINTER:
        if (!pg_a64_knows(machine, PG_A64_THREAD_POINTER_BIT))
            find_thread_pointer(machine);
        value = registers->thread_pointer;
        is_known = pg_a64_knows(machine, PG_A64_THREAD_POINTER_BIT);
        break;
    default: return PG_RUN_BLOCKED;
    }
    pg_a64_write(machine, word, PG_A64_RD, value);
    return is_known ? PG_A64_WENT_ON : PG_RUN_NEEDS_REGISTERS;
}

static enum pg_run_end write_system_register(struct pg_a64_machine *machine, uint64_t value, uint32_t name)
{
    /* The bits that every CPU has. Others, such as those that enable traps, are not followed. */
    enum { ROUNDING_AND_MODES = 0x07c00000, RAISED_EXCEPTIONS = 0x0800009f };
    static const uint8_t zeros[MAX_ZEROED_BLOCK];
    switch (name) {
    case FLAGS: pg_a64_set_flags(machine, value >> PG_A64_FLAGS_SHIFT & 15); return PG_A64_WENT_ON;
    case FLOAT_CONTROL:
        machine->registers.float_control = value;
        return value & ~(uint64_t)ROUNDING_AND_MODES ? PG_RUN_BLOCKED : PG_A64_WENT_ON;
    case FLOAT_STATUS:
        machine->registers.float_status = value;
        machine->unknown &= ~(UINT64_C(1) << PG_A64_FLOAT_STATUS_BIT);
        return value & ~(uint64_t)RAISED_EXCEPTIONS ? PG_RUN_BLOCKED : PG_A64_WENT_ON;
    case ZERO_A_BLOCK: {
        uint64_t size = UINT64_C(4) << (own_zeroed_block_size() & 15);
        return size <= sizeof zeros && pg_a64_store(machine, value & -size, zeros, size) ? PG_A64_WENT_ON
                                                                                         : PG_RUN_BLOCKED;
    }
    default: return PG_RUN_BLOCKED;
    }
}

static enum pg_run_end run_system(struct pg_a64_machine *machine, uint32_t word)
{
    enum { INSTRUCTION_BARRIER = 6 }; /* which programs use to wait, like yield, and before they read the clock */
    if ((word & 0xfffff01f) == 0xd503201f)
        return take_hint(machine, pg_a64_field(word, 5, 7));
    if ((word & 0xfffff01f) == 0xd503301f)
        return pg_a64_field(word, 5, 3) == INSTRUCTION_BARRIER ? PG_RUN_BLOCKED : PG_A64_WENT_ON;
    uint32_t name = pg_a64_field(word, 5, 16);
    return pg_a64_bit(word, 21) ? read_system_register(machine, word, name)
                                : write_system_register(machine, pg_a64_read(machine, word, PG_A64_RD), name);
}

enum pg_run_end pg_a64_run_control(struct pg_a64_machine *machine, uint32_t word)
{
    uint64_t tested = pg_a64_read(machine, word, PG_A64_RD);
    bool wants_ones = pg_a64_bit(word, 24);
    if ((word & 0xff000000) == 0x54000000) { /* b.cond */
        if (!pg_a64_knows(machine, PG_A64_FLAGS_BIT))
            return PG_RUN_NEEDS_FLAGS;
        return jump_by(machine, word, 5, 19, pg_a64_condition_holds(machine, pg_a64_field(word, 0, 4)));
    }
    if ((word & 0x7e000000) == 0x34000000) /* cbz, cbnz */
        return jump_by(machine, word, 5, 19,
                       (pg_a64_bit(word, 31) ? tested != 0 : (uint32_t)tested != 0) == wants_ones);
    if ((word & 0x7e000000) == 0x36000000) /* tbz, tbnz */
        return jump_by(machine, word, 5, 14,
                       (tested >> (word >> 31 << 5 | pg_a64_field(word, 19, 5)) & 1) == wants_ones);
    if ((word & 0xfc000000) == 0x14000000) /* b */
        return jump_by(machine, word, 0, 26, true);
    if ((word & 0xfc000000) == 0x94000000) { /* bl */
        machine->registers.general[PG_A64_LINK] = machine->registers.pc + PG_A64_SIZE;
        jump_by(machine, word, 0, 26, true);
        return PG_RUN_CALLED;
    }
    if ((word & 0xfe1ff000) == 0xd61f0000)
        return jump_to_register(machine, word);
    if ((word & 0xffc00000) == 0xd5000000)
        return run_system(machine, word);
    return pg_a64_is_system_call(word) ? PG_RUN_AT_SYSCALL : PG_RUN_BLOCKED;
}
