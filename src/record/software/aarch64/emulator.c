#include "record/software/aarch64/emulator.h"

#include <asm/perf_regs.h>
#include <sys/prctl.h>
#include <sys/user.h>

#include "arch/aarch64/table.h"
#include "record/software/aarch64/groups.h"
#include "record/software/aarch64/native.h"
#include "record/software/timing.h"

enum { FIRST_PAGES = 8, SEEN_SIZE = 1 << 12, THIRTY_TWO_BIT_MODE = 0x10 };

struct pg_emulator {
    struct pg_a64_machine machine;
    uint64_t general_at_branch[PG_A64_REGISTERS], pc_at_branch;
    struct pg_branch_predictor predictor;
    uint16_t
        last_start[SEEN_SIZE]; /* by a hash of the pc: the start after which it ran last, as the memory counts them */
};

struct pg_error *pg_emulator_create(struct pg_emulator **ret)
{
    struct pg_emulator *emulator = *ret = pg_sparse_alloc(sizeof *emulator);

    /* The page faults for what every window uses would make the first ones take several times as long. */
    memset(emulator->machine.memory.pages, 0, FIRST_PAGES * sizeof *emulator->machine.memory.pages);
    memset(&emulator->predictor, 0, sizeof emulator->predictor);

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
static void start(struct pg_a64_machine *machine, pid_t tid, const void *registers, uint64_t unknown)
{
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
    start(&emulator->machine, tid, registers, UINT64_MAX);
    emulator->machine.registers.float_control = 0;
    return true;
}

bool pg_emulator_start_at_state(struct pg_emulator *emulator, pid_t tid, const struct pg_thread_state *state)
{
    struct pg_a64_registers *ours = &emulator->machine.registers;
    struct user_fpsimd_struct vectors;
    memcpy(&vectors, state->vectors, sizeof vectors);
    start(&emulator->machine, tid, state->registers, 0);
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
    const uint8_t *code = pc % PG_A64_SIZE ? NULL : pg_memory_copy_at(&emulator->machine.memory, pc);
    if (code)
        memcpy(&word, code, sizeof word);
    return word;
}

bool pg_emulator_is_leaving_kernel(struct pg_emulator *emulator)
{
    return pg_a64_is_system_call(word_at(emulator, emulator->machine.registers.pc - PG_A64_SIZE));
}

/* Runs the instruction, and adds to its duration what the kind of instruction costs. */
static inline enum pg_run_end step(struct pg_emulator *emulator, uint32_t word, uint32_t *duration)
{
    struct pg_a64_machine *machine = &emulator->machine;
    uint64_t pc = machine->registers.pc;
    enum pg_run_end end;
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
    case 0xf: *duration += PG_VECTOR_PENALTY; return pg_a64_run_vector(machine, word);
    case 0xa:
    case 0xb: end = pg_a64_run_control(machine, word); break;
    default: return pg_a64_run_transfer(machine, word);
    }
    enum pg_flow flow = pg_a64_decode((struct pg_str){(const char *)&word, sizeof word}).flow;
    if (flow == PG_FLOW_CONDITIONAL && pg_predictor_is_wrong(&emulator->predictor, pc, end == PG_RUN_JUMPED))
        *duration += PG_MISPREDICTION_PENALTY;
    else if (flow == PG_FLOW_INDIRECT_JUMP || (flow == PG_FLOW_CALL && pg_a64_bit(word, 30)))
        *duration += PG_INDIRECT_PENALTY;
    return end;
}

struct pg_run pg_emulator_run(struct pg_emulator *emulator, uint32_t limit)
{
    struct pg_a64_registers *registers = &emulator->machine.registers;
    uint16_t this_start = (uint16_t)emulator->machine.memory.generation;
    uint32_t done = 0;
    for (; done < limit; registers->pc += PG_A64_SIZE) {
        uint64_t from = registers->pc;
        uint16_t *last_start = &emulator->last_start[from / PG_A64_SIZE % SEEN_SIZE];
        uint32_t duration = 1 + (*last_start == this_start ? 0 : PG_COLD_CODE_PENALTY);
        *last_start = this_start;
        enum pg_run_end end = step(emulator, word_at(emulator, from), &duration);
        if (end > PG_A64_WENT_ON)
            return (struct pg_run){.end = end, .duration = done};
        done += duration;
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
