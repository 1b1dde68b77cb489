#include "record/software/agent/call_sites.h"

#include <emmintrin.h>

#include "arch/x86_64/decode.h"

enum {
    /* Decoding that starts in the middle of an instruction falls into step within a few instructions. */
    LOOK_BACK = 1024,

    /* Data among the code is told from a site by what comes before it, within these numbers of bytes: a real site has
     * a move to rax, and no invalid instruction. */
    MAX_MOVE_DISTANCE = 64,
    MIN_VALID_BYTES = 256,

    REGISTERS = 16,
    RAX = 0,
    RDI = 7,

    /* Sets of registers. The first holds rax, rcx, rdx, rsi and rdi. */
    FIRST_ARGUMENTS = 0x00c7,
    CALLER_SAVED = 0x0fc7,
    ALL_REGISTERS = 0xffff,
};

/* What is known before an instruction. */
struct known_values {
    int64_t registers[REGISTERS];
    const uint8_t *move_to_rax, *invalid; /* the latest of each */
    const uint8_t *function_end;          /* the farthest target of a conditional branch so far */
};

static bool is_system_call(const uint8_t *at)
{
    return at[0] == 0x0f && at[1] == 0x05;
}

/* The next two bytes that spell `syscall`, or NULL. */
static const uint8_t *find_opcode(const uint8_t *at, const uint8_t *end)
{
    for (; end - at > (ptrdiff_t)sizeof(__m128i); at += sizeof(__m128i)) {
        __m128i first = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)at), _mm_set1_epi8(0x0f));
        __m128i second = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(at + 1)), _mm_set1_epi8(0x05));
        if (_mm_movemask_epi8(_mm_and_si128(first, second)))
            break;
    }
    for (; end - at >= 2; at++)
        if (is_system_call(at))
            return at;
    return NULL;
}

static void forget_registers(struct known_values *known, unsigned set)
{
    for (size_t i = 0; i < REGISTERS; i++)
        if (set >> i & 1)
            known->registers[i] = PG_NOT_CONSTANT;
}

static int64_t read_immediate(const uint8_t *at)
{
    return at[0] | at[1] << 8 | at[2] << 16 | (int64_t)at[3] << 24;
}

/* Knows the instructions with which compilers move a number. Returns the destination, or -1 for other instructions. */
static int read_move(const int64_t *registers, const uint8_t *at, size_t size, int64_t *ret_value)
{
    int rex = size > 1 && (*at & 0xf0) == 0x40 ? *at : 0;
    at += rex != 0;
    size -= rex != 0;
    int opcode = at[0], modrm = size > 1 ? at[1] : 0;
    int in_opcode = (opcode & 7) | (rex & 1) << 3, reg = (modrm >> 3 & 7) | (rex & 4) << 1;
    int other = (modrm & 7) | (rex & 1) << 3;
    bool has_two_registers = modrm >> 6 == 3;
    if ((opcode & 0xf8) == 0xb8 && size >= 5) /* mov r, imm */
        return *ret_value = read_immediate(at + 1), in_opcode;
    if (opcode == 0xc7 && has_two_registers && size == 6) /* mov r/m, imm */
        return *ret_value = read_immediate(at + 2), other;
    if (opcode == 0x89 && has_two_registers) /* mov r/m, r */
        return *ret_value = registers[reg], other;
    if (opcode == 0x8b || opcode == 0x63) /* mov and movsxd r, r/m */
        return *ret_value = has_two_registers ? registers[other] : PG_NOT_CONSTANT, reg;
    if ((opcode == 0x31 || opcode == 0x33) && has_two_registers && reg == other) /* xor r, r */
        return *ret_value = 0, reg;
    *ret_value = PG_NOT_CONSTANT;
    return opcode == 0x8d ? reg : opcode == 0x58 && in_opcode == RAX ? RAX : -1; /* lea, and pop rax */
}

static void follow(struct known_values *known, const uint8_t *at, struct pg_instruction instruction)
{
    int64_t value;
    if (instruction.flow == PG_FLOW_INVALID) {
        known->invalid = at;
    } else if (instruction.size == 2 && !at[0] && !at[1]) { /* zeros are valid, but no compiler writes them */
        known->move_to_rax = NULL;
    } else if (instruction.size == 2 && is_system_call(at)) {
        known->registers[RAX] = PG_NOT_CONSTANT;
    } else if (instruction.flow == PG_FLOW_PLAIN) {
        int destination = read_move(known->registers, at, instruction.size, &value);
        if (destination >= 0)
            known->registers[destination] = value;
        if (destination == RAX)
            known->move_to_rax = at;
    } else if (instruction.flow == PG_FLOW_CONDITIONAL) {
        struct pg_str bytes = {(const char *)at, instruction.size};
        if (pg_x86_branch_distance(bytes, instruction.flow, &value) && value < LOOK_BACK &&
            value > known->function_end - at)
            known->function_end = at + value;
    } else if (at < known->function_end) {
        forget_registers(known, FIRST_ARGUMENTS);
    } else { /* another function may follow, even after a call */
        forget_registers(known, instruction.flow == PG_FLOW_CALL ? CALLER_SAVED : ALL_REGISTERS);
    }
}

/* False if the bytes at the site's address are no instruction. */
static bool read_site(const uint8_t *start, const uint8_t *end, struct pg_call_site *site)
{
    const uint8_t *at = site->address - start > LOOK_BACK ? site->address - LOOK_BACK : start;
    struct known_values known = {.function_end = at};
    forget_registers(&known, ALL_REGISTERS);
    while (at < site->address) {
        struct pg_instruction instruction = pg_x86_decode((struct pg_str){(const char *)at, (size_t)(end - at)});
        follow(&known, at, instruction);
        at += instruction.size;
    }
    site->number = known.registers[RAX];
    site->first_argument = known.registers[RDI];
    return at == site->address && known.move_to_rax && at - known.move_to_rax <= MAX_MOVE_DISTANCE &&
           (!known.invalid || at - known.invalid > MIN_VALID_BYTES);
}

bool pg_call_site_next(const uint8_t *start, const uint8_t *end, struct pg_call_site *site)
{
    while ((site->address = find_opcode(site->address ? site->address + 1 : start, end)))
        if (read_site(start, end, site))
            return true;
    return false;
}
