#include "record/software/aarch64/emulator.h"

#include <asm/perf_regs.h>
#include <sys/prctl.h>
#include <sys/user.h>

#include "arch/aarch64/table.h"
#include "record/software/aarch64/dependencies.h"
#include "record/software/aarch64/groups.h"
#include "record/software/aarch64/native.h"
#include "record/software/timing.h"

enum { SEEN_SIZE = 1 << 12, THIRTY_TWO_BIT_MODE = 0x10 };

struct pg_emulator {
    struct pg_a64_machine machine;
    uint64_t general_at_branch[PG_A64_REGISTERS], pc_at_branch;
    struct pg_timing timing;
    uint16_t
        last_start[SEEN_SIZE]; /* by a hash of the pc: the start after which it ran last, as the memory counts them */
};

struct pg_error *pg_emulator_create(struct pg_emulator **ret)
{
    struct pg_emulator *emulator = *ret = pg_sparse_alloc(sizeof *emulator);

    /* A thread is taken to have the length of vector that the system gives by default, as ours has. */
    int length = prctl(PR_SVE_GET_VL);
    length = length < 0 ? 0 : length & PR_SVE_VL_LEN_MASK;
    emulator->machine.scalable.size = length <= PG_A64_MAX_SCALABLE_SIZE ? (uint32_t)length : 0;
    return pg_a64_native_create(&emulator->machine.native);
}

void pg_emulator_destroy(struct pg_emulator *emulator)
{
    if (!emulator)
        return;
    pg_a64_native_destroy(emulator->machine.native);
    pg_sparse_free(emulator, sizeof *emulator);
}

/* `registers` are the general ones, the stack pointer and the pc, in perf's order. */
static void start(struct pg_emulator *emulator, pid_t tid, const void *registers, uint64_t unknown)
{
    struct pg_a64_machine *machine = &emulator->machine;
    pg_timing_restart(&emulator->timing);
    memcpy(machine->registers.general, registers, sizeof machine->registers.general);
    memcpy(&machine->registers.pc, (const uint64_t *)registers + PERF_REG_ARM64_PC, sizeof machine->registers.pc);
    machine->unknown = unknown;
    machine->scalable.whole_vectors = machine->scalable.known_predicates = 0;
    pg_memory_copy_reset(&machine->memory, tid);
}

uint64_t pg_emulator_tick_registers(void)
{
    return (UINT64_C(1) << (PERF_REG_ARM64_PC + 1)) - 1;
}

/* A tick does not even carry the flags. Arithmetic is taken to round as usual. */
bool pg_emulator_start_at_tick(struct pg_emulator *emulator, pid_t tid, const uint64_t *registers)
{
    start(emulator, tid, registers, UINT64_MAX);
    emulator->machine.registers.float_control = 0;
    return true;
}

bool pg_emulator_start_at_state(struct pg_emulator *emulator, pid_t tid, const struct pg_thread_state *state)
{
    struct pg_a64_registers *ours = &emulator->machine.registers;
    struct user_fpsimd_struct vectors;
    memcpy(&vectors, state->vectors, sizeof vectors);
    start(emulator, tid, state->registers, 0);
    memcpy(ours->vectors, vectors.vregs, sizeof ours->vectors);
    ours->thread_pointer = state->thread_pointer;
    ours->flags = state->flags >> PG_A64_FLAGS_SHIFT & 15;
    ours->float_control = vectors.fpcr;
    ours->float_status = vectors.fpsr;
    return !(state->flags & THIRTY_TWO_BIT_MODE);
}

/* 0, which is no instruction, if it cannot be read. */
static inline uint32_t word_at(struct pg_emulator *emulator, uint64_t pc)
{
    uint32_t word = 0;
    struct pg_memory_copy *memory = &emulator->machine.memory;
    const uint8_t *code = pc % PG_A64_SIZE ? NULL : pg_memory_copy_shortcut(memory, pc, sizeof word, false) ?: pg_memory_copy_at(memory, pc);
    if (code)
        memcpy(&word, code, sizeof word);
    return word;
}

uint64_t pg_emulator_left_system_call(struct pg_emulator *emulator)
{
    uint64_t pc = emulator->machine.registers.pc;
    return pg_a64_is_system_call(word_at(emulator, pc - PG_A64_SIZE)) ? pc : 0;
}

static inline enum pg_run_end step(struct pg_a64_machine *machine, uint32_t word)
{
    switch (pg_a64_field(word, 25, 4)) {
    case 0x0:
    case 0x1:
    case 0x3: return PG_RUN_BLOCKED;
    case 0x2: return pg_a64_run_scalable(machine, word);
    case 0x8:
    case 0x9: return pg_a64_run_with_immediate(machine, word);
    case 0x5:
    case 0xd: return pg_a64_run_with_registers(machine, word);
    case 0x7:
    case 0xf: return pg_a64_run_vector(machine, word);
    case 0xa:
    case 0xb: return pg_a64_run_control(machine, word);
    default: return pg_a64_run_transfer(machine, word);
    }
}

static inline void add_time(struct pg_emulator *emulator, uint32_t word, uint64_t pc, bool has_branched)
{
    struct pg_timing *timing = &emulator->timing;
    const struct pg_a64_machine *machine = &emulator->machine;
    uint16_t *last_start = &emulator->last_start[pc / PG_A64_SIZE % SEEN_SIZE];
    timing->window.started += *last_start == (uint16_t)machine->memory.generation ? 0 : PG_COLD_CODE_PENALTY;
    *last_start = (uint16_t)machine->memory.generation;

    struct pg_a64_dependencies uses = pg_a64_dependencies_of(word);
    uint32_t loaded = uses.loads ? pg_timing_load(timing, machine->accessed, uses.base, uses.index) : 0;
    if (uses.loads && machine->memory.events & PG_COPY_USED_NEW_PAGE)
        loaded += pg_timing_new_page(timing, pc);
    uint32_t done = pg_timing_add(timing, &uses.registers, loaded);
    if (uses.stores)
        *pg_timing_stored(timing, machine->accessed) = done;
    if (uses.is_conditional)
        pg_timing_add_condition(timing, pc, has_branched, done);
    timing->window.started += uses.is_indirect ? PG_INDIRECT_PENALTY : has_branched ? PG_TAKEN_BRANCH_PENALTY : 0;
}

struct pg_run pg_emulator_run(struct pg_emulator *emulator, uint32_t limit)
{
    struct pg_a64_machine *machine = &emulator->machine;
    struct pg_a64_registers *registers = &machine->registers;
    uint32_t began = emulator->timing.window.finished, done = 0;
    for (; done < limit; registers->pc += PG_A64_SIZE) {
        uint64_t from = registers->pc;
        uint32_t word = word_at(emulator, from);
        machine->memory.events = 0;
        enum pg_run_end end = step(machine, word);
        if (end > PG_A64_WENT_ON)
            return (struct pg_run){machine->memory.met_unknown ? PG_RUN_NEEDS_REGISTERS : end, done, from,
                                   from + PG_A64_SIZE};
        add_time(emulator, word, from, end != PG_A64_WENT_ON);
        done = emulator->timing.window.finished - began;
        if (end != PG_A64_WENT_ON) {
            memcpy(emulator->general_at_branch, registers->general, sizeof registers->general);
            emulator->pc_at_branch = registers->pc;
            return (struct pg_run){end, done, from, registers->pc};
        }
    }
    return (struct pg_run){.end = PG_RUN_AT_LIMIT, .duration = done};
}

struct pg_memory_copy *pg_emulator_memory(struct pg_emulator *emulator)
{
    return &emulator->machine.memory;
}

struct pg_a64_machine *pg_emulator_a64_machine(struct pg_emulator *emulator)
{
    return &emulator->machine;
}

size_t pg_emulator_frame_registers(const struct pg_emulator *emulator, uint64_t *ret, uint64_t *ret_target)
{
    memcpy(ret, emulator->general_at_branch, sizeof emulator->general_at_branch);
    ret[PG_A64_LINK] = pg_a64_strip_signature(ret[PG_A64_LINK]);
    *ret_target = emulator->pc_at_branch;
    return PG_A64_REGISTERS;
}

uint64_t pg_emulator_plain_address(uint64_t word)
{
    return pg_a64_strip_signature(word);
}

uint64_t pg_emulator_stack_pointer(const struct pg_emulator *emulator)
{
    return emulator->machine.registers.general[PG_A64_SP_OR_ZERO];
}

bool pg_emulator_is_near_return(struct pg_emulator *emulator)
{
    for (uint64_t i = 0; i < pg_arch_aarch64.unsafe_until_return; i++) {
        uint32_t word = word_at(emulator, emulator->machine.registers.pc + i * PG_A64_SIZE);
        if (pg_a64_decode((struct pg_str){(const char *)&word, sizeof word}).flow == PG_FLOW_RETURN)
            return true;
    }
    return false;
}
