#include "record/software/x86_64/emulator.h"

#include <asm/perf_regs.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/x86_64/table.h"
#include "base/memory.h"
#include "record/software/x86_64/blocks.h"
#include "record/software/x86_64/decode.h"
#include "record/software/x86_64/machine.h"

enum { TRAP_FLAG = 0x100, DIRECTION_FLAG = 0x400, RESUME_FLAG = 0x10000, CODE_SEGMENT_64 = 0x33 };
enum { MAX_THREAD_BLOCK_SIZE = 2048 };

struct pg_emulator {
    /* The block that is running and its next step, or NULL if the block at the instruction pointer must be found. */
    struct pg_x86_block *block;
    const struct pg_x86_step *step;
    uint32_t *link;      /* a guess at that block */
    uint32_t first_link; /* where `link` points if no block came before */

    uint64_t general_at_branch[PG_GENERAL_REGISTERS], ip_at_branch;
    struct pg_x86_machine machine;
    struct pg_x86_blocks blocks;
};

struct pg_error *pg_emulator_create(struct pg_emulator **ret)
{
    struct pg_emulator *emulator = *ret = pg_sparse_alloc(sizeof *emulator);

    /* The page faults for the decoder's code and tables would make the first window take several times as long. */
    pg_x86_decode_step(pg_str_of("\x90"), &(struct pg_x86_native_form){0});
    PG_TRY(pg_native_create(&emulator->machine.native));
    emulator->machine.registers = pg_native_registers(emulator->machine.native);
    return NULL;
}

void pg_emulator_destroy(struct pg_emulator *emulator)
{
    if (!emulator)
        return;
    pg_native_destroy(emulator->machine.native);
    pg_sparse_free(emulator, sizeof *emulator);
}

static void leave_block(struct pg_emulator *emulator, uint32_t *link)
{
    emulator->block = NULL;
    emulator->link = link ?: &emulator->first_link;
    emulator->first_link = 0;
}

static bool is_emulated_mode(uint64_t code_segment, uint64_t flags)
{
    return code_segment == CODE_SEGMENT_64 && !(flags & (TRAP_FLAG | DIRECTION_FLAG));
}

uint64_t pg_emulator_tick_registers(void)
{
    return ((1U << (PERF_REG_X86_CS + 1)) - 1) | 0xffU << PERF_REG_X86_R8;
}

bool pg_emulator_start_at_tick(struct pg_emulator *emulator, pid_t tid, const uint64_t *registers)
{
    static const uint8_t first_eight[] = {PERF_REG_X86_AX, PERF_REG_X86_CX, PERF_REG_X86_DX, PERF_REG_X86_BX,
                                          PERF_REG_X86_SP, PERF_REG_X86_BP, PERF_REG_X86_SI, PERF_REG_X86_DI};
    struct pg_x86_registers *ours = emulator->machine.registers;
    for (size_t i = 0; i < 8; i++) {
        ours->general[i] = registers[first_eight[i]];
        ours->general[8 + i] = registers[PERF_REG_X86_CS + 1 + i];
    }
    ours->flags = registers[PERF_REG_X86_FLAGS];
    ours->ip = registers[PERF_REG_X86_IP];

    /* Arithmetic is taken to round as usual. Whatever else the vector state holds is never read. */
    pg_native_set_default_controls(emulator->machine.native);
    emulator->machine.known = emulator->machine.known_upper = 0;
    leave_block(emulator, NULL);
    pg_timing_restart(&emulator->machine.timing);
    pg_memory_copy_reset(&emulator->machine.memory, tid);
    return is_emulated_mode(registers[PERF_REG_X86_CS], ours->flags);
}

bool pg_emulator_start_at_state(struct pg_emulator *emulator, pid_t tid, const struct pg_thread_state *state)
{
    struct pg_x86_registers *ours = emulator->machine.registers;
    bool is_emulated = pg_emulator_start_at_tick(emulator, tid, state->registers);
    ours->fs_base = state->thread_pointer;
    ours->gs_base = state->second_pointer;
    _Static_assert(sizeof ours->vectors == sizeof state->vectors, "both are XSAVE areas");
    pg_native_set_vectors(emulator->machine.native, state->vectors);
    emulator->machine.known = emulator->machine.known_upper = UINT64_MAX;
    return is_emulated;
}

/* The syscall instruction leaves its return address in rcx, and the flags in r11. */
uint64_t pg_emulator_left_system_call(struct pg_emulator *emulator)
{
    const struct pg_x86_registers *registers = emulator->machine.registers;
    bool has_left = registers->general[PG_RCX] == registers->ip &&
                    (registers->general[PG_R11] | RESUME_FLAG) == (registers->flags | RESUME_FLAG);
    return has_left ? registers->ip : 0;
}

/* FS points to the thread's control block, whose first and third words point to the block itself. glibc keeps the
 * thread's list of robust mutexes a little further on in the block, and the kernel tells where that list is. */
static bool find_fs_base(struct pg_emulator *emulator)
{
    struct pg_memory_copy *memory = &emulator->machine.memory;
    uint64_t list = 0, words[3];
    size_t list_size;
    if (emulator->machine.known >> PG_FS_BASE_BIT & 1 ||
        syscall(SYS_get_robust_list, memory->tid, &list, &list_size) != 0)
        return false;
    for (uint64_t block = list & ~UINT64_C(15); block && list - block < MAX_THREAD_BLOCK_SIZE; block -= 16)
        if (pg_memory_copy_read(memory, block, words, sizeof words) == sizeof words && words[0] == block &&
            words[2] == block) {
            emulator->machine.registers->fs_base = block;
            emulator->machine.known |= UINT64_C(1) << PG_FS_BASE_BIT;
            return true;
        }
    return false;
}

/* False if the instruction at the instruction pointer cannot be emulated. */
static inline bool enter_block(struct pg_emulator *emulator)
{
    struct pg_x86_machine *machine = &emulator->machine;
    uint64_t ip = machine->registers->ip;
    struct pg_x86_block *block = pg_x86_block_at(&emulator->blocks, *emulator->link);
    if (block->address != ip || block->generation != machine->memory.generation) {
        block = pg_x86_blocks_find(&emulator->blocks, &machine->memory, machine->native, ip, emulator->link);
        if (!block) {
            leave_block(emulator, NULL);
            return false;
        }
    }
    if (block->run_in != machine->memory.generation) {
        block->run_in = machine->memory.generation;
        machine->timing.window.started += PG_COLD_CODE_PENALTY * block->step_count;
    }
    emulator->block = block;
    emulator->step = block->steps;
    return true;
}

/* Says why the instruction at the instruction pointer cannot be emulated. */
static struct pg_run stop_at_instruction(struct pg_emulator *emulator, uint32_t duration)
{
    char code[2] = {0};
    uint64_t ip = emulator->machine.registers->ip;
    pg_memory_copy_read(&emulator->machine.memory, ip, code, sizeof code);
    bool is_system_call = memcmp(code, "\x0f\x05", sizeof code) == 0;
    return (struct pg_run){is_system_call ? PG_RUN_AT_SYSCALL : PG_RUN_BLOCKED, duration, ip, ip + sizeof code};
}

/* `step` is the branch. One that leads to unreadable memory is not reported, since the thread will fault there. */
static inline struct pg_run finish_branch(struct pg_emulator *emulator, const struct pg_x86_step *step, uint64_t from,
                                          uint32_t duration)
{
    struct pg_x86_machine *machine = &emulator->machine;
    enum pg_run_end end = step->action == PG_DO_CALL ? PG_RUN_CALLED : PG_RUN_JUMPED;
    if (!enter_block(emulator) && !pg_memory_copy_at(&machine->memory, machine->registers->ip))
        return (struct pg_run){.end = PG_RUN_BLOCKED, .duration = duration};
    machine->timing.window.started += PG_TAKEN_BRANCH_PENALTY;
    memcpy(emulator->general_at_branch, machine->registers->general, sizeof emulator->general_at_branch);
    emulator->ip_at_branch = machine->registers->ip;
    return (struct pg_run){end, duration, from, machine->registers->ip};
}

struct pg_run pg_emulator_run(struct pg_emulator *emulator, uint32_t limit)
{
    struct pg_x86_machine *machine = &emulator->machine;
    uint32_t began = machine->timing.window.finished, duration = 0;
    while (duration < limit) {
        if (!emulator->block && !enter_block(emulator))
            return stop_at_instruction(emulator, duration);
        struct pg_x86_block *block = emulator->block;
        const struct pg_x86_step *end = block->steps + block->step_count;
        emulator->step = pg_x86_machine_run(machine, emulator->step, end, began + limit);
        duration = machine->timing.window.finished - began;
        if (!emulator->step)
            return (struct pg_run){.end = machine->memory.met_unknown ? PG_RUN_NEEDS_REGISTERS : PG_RUN_BLOCKED,
                                   .duration = duration};
        if (machine->lacks_register && !find_fs_base(emulator))
            return (struct pg_run){.end = PG_RUN_NEEDS_REGISTERS, .duration = duration};
        if (emulator->step == end)
            leave_block(emulator, &block->successors[machine->has_branched]);
        else if (machine->memory.events & PG_COPY_CHANGED_CODE)
            leave_block(emulator, NULL);
        if (machine->has_branched)
            return finish_branch(emulator, end - 1, block->address + block->size - end[-1].size, duration);
    }
    return (struct pg_run){.end = PG_RUN_AT_LIMIT, .duration = duration};
}

struct pg_memory_copy *pg_emulator_memory(struct pg_emulator *emulator)
{
    return &emulator->machine.memory;
}

const struct pg_x86_registers *pg_emulator_x86_registers(const struct pg_emulator *emulator)
{
    return emulator->machine.registers;
}

size_t pg_emulator_frame_registers(const struct pg_emulator *emulator, uint64_t *ret, uint64_t *ret_target)
{
    static const uint8_t first_eight[] = {PG_RAX, PG_RDX, PG_RCX, PG_RBX, PG_RSI, PG_RDI, PG_RBP, PG_RSP};
    for (size_t i = 0; i < PG_GENERAL_REGISTERS; i++)
        ret[i] = emulator->general_at_branch[i < PG_LENGTH(first_eight) ? first_eight[i] : i];
    ret[pg_arch_x86_64.dwarf_registers.return_address] = *ret_target = emulator->ip_at_branch;
    return pg_arch_x86_64.dwarf_registers.return_address + 1;
}

uint64_t pg_emulator_plain_address(uint64_t word)
{
    return word;
}

uint64_t pg_emulator_stack_pointer(const struct pg_emulator *emulator)
{
    return emulator->machine.registers->general[PG_RSP];
}

bool pg_emulator_is_near_return(struct pg_emulator *emulator)
{
    char code[4 * PG_MAX_INSTRUCTION_SIZE];
    struct pg_x86_machine *machine = &emulator->machine;
    struct pg_str ahead = {code, pg_memory_copy_read(&machine->memory, machine->registers->ip, code, sizeof code)};
    for (unsigned i = 0; i < pg_arch_x86_64.unsafe_until_return && ahead.size; i++) {
        struct pg_instruction instruction = pg_arch_x86_64.decode(ahead);
        if (instruction.flow == PG_FLOW_RETURN)
            return true;
        ahead = pg_str_from(ahead, instruction.size);
    }
    return false;
}
