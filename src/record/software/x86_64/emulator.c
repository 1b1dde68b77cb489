#include "record/software/x86_64/emulator.h"

#include <asm/perf_regs.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/x86_64/table.h"
#include "base/memory.h"
#include "record/software/timing.h"
#include "record/software/x86_64/decode.h"
#include "record/software/x86_64/machine.h"

enum { TRAP_FLAG = 0x100, DIRECTION_FLAG = 0x400, RESUME_FLAG = 0x10000, CODE_SEGMENT_64 = 0x33 };
enum { X87_CONTROL_OFFSET = 0, MXCSR_OFFSET = 24, DEFAULT_X87_CONTROL = 0x37f, DEFAULT_MXCSR = 0x1f80 };
enum { HINTS = 1 << 18, PREFETCHED_STEPS = 6, FIRST_PAGES = 8, FIRST_STEPS = 512, MAX_THREAD_BLOCK_SIZE = 2048 };

/* A step is used only where the same bytes are found, so no change of code or of process can leave it stale.
 *
 * The program evicts the steps from the CPU's caches between two ticks, so finding one costs more than running
 * it. They are therefore stored in the order in which they first ran, and each links to those that followed it last. */
struct cached_step {
    _Alignas(64) uint64_t code[2]; /* starts with the instruction's bytes */
    struct pg_x86_step step;
    uint16_t address;    /* its lowest bits */
    uint16_t last_start; /* the one after which it ran last, as the memory counts them */
    uint16_t next[2];    /* the steps that followed without and with a branch */
};

_Static_assert(sizeof(struct cached_step) == 64, "a step fills one cache line");

struct pg_emulator {
    struct pg_x86_machine machine;

    /* Sets of the registers that a tick does not carry (see step.h): those whose first 16 bytes are known, and those
     * whose remaining bytes are. A register becomes known when an instruction overwrites it. */
    uint64_t known, known_upper;

    uint64_t general_at_branch[PG_GENERAL_REGISTERS], ip_at_branch;
    struct pg_branch_predictor predictor;

    /* Step i runs in native slot i. They are handed out in turn, starting over when all are taken. */
    struct cached_step steps[PG_NATIVE_SLOTS];
    uint32_t next_step;
    uint16_t *link;        /* to the step that is expected next */
    uint16_t hints[HINTS]; /* for each hash of an address, the step that was last found there */
};

struct pg_error *pg_emulator_create(struct pg_emulator **ret)
{
    struct pg_emulator *emulator = *ret = pg_sparse_alloc(sizeof *emulator);
    emulator->link = &emulator->steps[0].next[0];

    /* The page faults for what every window uses would make the first ones take several times as long. */
    memset(emulator->machine.memory.pages, 0, FIRST_PAGES * sizeof *emulator->machine.memory.pages);
    memset(emulator->steps, 0, FIRST_STEPS * sizeof *emulator->steps);
    memset(&emulator->predictor, 0, sizeof emulator->predictor);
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
    memcpy(ours->vectors + X87_CONTROL_OFFSET, &(uint32_t){DEFAULT_X87_CONTROL}, sizeof(uint32_t));
    memcpy(ours->vectors + MXCSR_OFFSET, &(uint32_t){DEFAULT_MXCSR}, sizeof(uint32_t));
    emulator->known = emulator->known_upper = 0;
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
    memcpy(ours->vectors, state->vectors, sizeof ours->vectors);
    emulator->known = emulator->known_upper = UINT64_MAX;
    return is_emulated;
}

/* The syscall instruction leaves its return address in rcx, and the flags in r11. */
bool pg_emulator_is_leaving_kernel(struct pg_emulator *emulator)
{
    const struct pg_x86_registers *registers = emulator->machine.registers;
    return registers->general[PG_RCX] == registers->ip &&
           (registers->general[PG_R11] | RESUME_FLAG) == (registers->flags | RESUME_FLAG);
}

/* FS points to the thread's control block, whose first and third words point to the block itself. glibc keeps the
 * thread's list of robust mutexes a little further on in the block, and the kernel tells where that list is. */
static void find_fs_base(struct pg_emulator *emulator)
{
    struct pg_memory_copy *memory = &emulator->machine.memory;
    uint64_t list = 0, words[3];
    size_t list_size;
    if (syscall(SYS_get_robust_list, memory->tid, &list, &list_size) != 0)
        return;
    for (uint64_t block = list & ~UINT64_C(15); block && list - block < MAX_THREAD_BLOCK_SIZE; block -= 16)
        if (pg_memory_copy_read(memory, block, words, sizeof words) == sizeof words && words[0] == block &&
            words[2] == block) {
            emulator->machine.registers->fs_base = block;
            emulator->known |= UINT64_C(1) << PG_FS_BASE_BIT;
            return;
        }
}

/* Whether every register that the step reads is known. If so, those that it overwrites become known. */
static bool track_known_registers(struct pg_emulator *emulator, const struct pg_x86_step *step)
{
    if ((step->needs & ~emulator->known) >> PG_FS_BASE_BIT & 1)
        find_fs_base(emulator);
    if (step->needs & ~emulator->known || (step->needs_upper && (uint32_t)(step->needs & ~emulator->known_upper)))
        return false;
    emulator->known |= UINT64_C(1) << step->defines;
    emulator->known_upper |= (uint64_t)step->defines_upper << step->defines | (step->clears_upper ? 0xffff : 0);
    return true;
}

/* Clears all but the first `size` of 16 bytes. */
static unsigned __int128 first_bytes(const void *bytes, size_t size)
{
    unsigned __int128 all;
    memcpy(&all, bytes, sizeof all);
    return all & (((unsigned __int128)1 << 8 * size) - 1);
}

static bool is_step_for(const struct cached_step *cached, uint64_t ip, struct pg_str code)
{
    size_t size = cached->step.size;
    return cached->address == (uint16_t)ip && size && size <= code.size &&
           first_bytes(code.data, size) == first_bytes(cached->code, size);
}

/* `code` is followed by zeros if it is shorter than 16 bytes. */
static uint16_t add_step(struct pg_emulator *emulator, uint64_t ip, struct pg_str code)
{
    struct pg_x86_native_form form;
    uint16_t number = (uint16_t)emulator->next_step;
    struct cached_step *cached = &emulator->steps[number];
    memcpy(cached->code, code.data, sizeof cached->code);
    cached->address = (uint16_t)ip;
    cached->step = pg_x86_decode_step(code, &form);
    if (cached->step.action == PG_DO_NATIVE)
        pg_native_load(emulator->machine.native, number, (struct pg_str){(const char *)form.bytes, form.size});
    if (cached->step.action != PG_DO_STOP)
        emulator->next_step = (number + 1U) % PG_NATIVE_SLOTS;
    return number;
}

/* The number of the step for the instruction at `ip`. */
static uint16_t find_step(struct pg_emulator *emulator, uint64_t ip)
{
    struct pg_memory_copy *memory = &emulator->machine.memory;
    char joined[16];
    struct pg_str code = {(const char *)pg_memory_copy_at(memory, ip), sizeof joined};
    if (!code.data || ip % PG_COPY_PAGE_SIZE + sizeof joined > PG_COPY_PAGE_SIZE) {
        memset(joined, 0, sizeof joined);
        code = (struct pg_str){joined, pg_memory_copy_read(memory, ip, joined, sizeof joined)};
    }
    if (!is_step_for(&emulator->steps[*emulator->link], ip, code)) {
        uint16_t *hint = &emulator->hints[(ip ^ ip / HINTS * 64) % HINTS];
        if (!is_step_for(&emulator->steps[*hint], ip, code))
            *hint = add_step(emulator, ip, code);
        *emulator->link = *hint;
    }
    return *emulator->link;
}

/* `is_repeated` says that the instruction has run before in this window. */
static inline uint32_t step_duration(struct pg_branch_predictor *predictor, const struct pg_x86_step *step,
                                     uint64_t address, bool taken, bool is_repeated)
{
    uint32_t duration = 1 + (is_repeated ? 0 : PG_COLD_CODE_PENALTY);
    if (step->action == PG_DO_JUMP_IF)
        return duration + (pg_predictor_is_wrong(predictor, address, taken) ? PG_MISPREDICTION_PENALTY : 0);
    if (taken && step->action != PG_DO_RETURN && step->first.kind != PG_OPERAND_RELATIVE)
        return duration + PG_INDIRECT_PENALTY;
    return duration + (step->register_set != PG_GENERAL_SET ? PG_VECTOR_PENALTY : 0);
}

struct pg_run pg_emulator_run(struct pg_emulator *emulator, uint32_t limit)
{
    const struct pg_x86_registers *registers = emulator->machine.registers;
    uint16_t start = (uint16_t)emulator->machine.memory.generation;
    uint32_t done = 0;
    while (done < limit) {
        uint64_t from = registers->ip;
        uint32_t number = find_step(emulator, from);
        struct cached_step *cached = &emulator->steps[number];
        const struct pg_x86_step *step = &cached->step;
        __builtin_prefetch(&emulator->steps[cached->next[1]]);
        __builtin_prefetch(&emulator->steps[(number + PREFETCHED_STEPS) % PG_NATIVE_SLOTS]);
        if ((step->needs || step->register_set != PG_GENERAL_SET) && !track_known_registers(emulator, step))
            return (struct pg_run){.end = PG_RUN_NEEDS_REGISTERS, .duration = done};
        enum pg_x86_effect effect = pg_x86_machine_step(&emulator->machine, step, number);
        if (effect == PG_EFFECT_UNKNOWN)
            return (struct pg_run){.end = memcmp(cached->code, "\x0f\x05", 2) ? PG_RUN_BLOCKED : PG_RUN_AT_SYSCALL,
                                   .duration = done};
        done +=
            step_duration(&emulator->predictor, step, from, effect == PG_EFFECT_BRANCHED, cached->last_start == start);
        cached->last_start = start;
        emulator->link = &cached->next[effect == PG_EFFECT_BRANCHED];
        if (effect == PG_EFFECT_BRANCHED) {
            for (unsigned i = 0; i < PREFETCHED_STEPS; i++)
                __builtin_prefetch(&emulator->steps[(*emulator->link + i) % PG_NATIVE_SLOTS]);
            memcpy(emulator->general_at_branch, registers->general, sizeof registers->general);
            emulator->ip_at_branch = registers->ip;
            return (struct pg_run){step->action == PG_DO_CALL ? PG_RUN_CALLED : PG_RUN_JUMPED, done, from,
                                   registers->ip};
        }
    }
    return (struct pg_run){.end = PG_RUN_AT_LIMIT, .duration = done};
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
