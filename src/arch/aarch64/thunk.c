/* The linkers have many forms of thunk, but all compute the target in x16 and x17 with a few kinds of instruction. So
 * this runs those instructions instead of listing the forms. */
#include "arch/aarch64/thunk.h"

#include "arch/aarch64/decode.h"

enum { MAX_INSTRUCTIONS = 6, REGISTERS = 32, PAGE_BITS = 12 };

#define BTI_C UINT32_C(0xd503245f)

struct thunk_run {
    struct pg_str bytes;
    uint64_t address;
    uint64_t registers[REGISTERS];
};

static bool is_thunk_name(struct pg_str name)
{
    if (pg_str_eat(&name, "__"))
        return (pg_str_starts(name, "AArch64") && pg_str_find(name, "Thunk_")) || pg_str_eat_suffix(&name, "_veneer");
    return pg_str_find(name, "$thunk");
}

/* Carries out the instruction `at` bytes into the thunk. False unless it is one of those that compute a target. */
static bool compute(struct thunk_run *run, uint32_t word, size_t at)
{
    uint64_t *result = &run->registers[pg_a64_field(word, 0, 5)], operand = run->registers[pg_a64_field(word, 5, 5)];
    uint64_t pc = run->address + at, wide = (uint64_t)pg_a64_signed_field(word, 5, 19) * 4;
    if ((word & 0x9f000000) == 0x90000000) { /* adrp */
        *result = ((pc >> PAGE_BITS) + wide + pg_a64_field(word, 29, 2)) << PAGE_BITS;
    } else if ((word & 0x9f000000) == 0x10000000) { /* adr */
        *result = pc + wide + pg_a64_field(word, 29, 2);
    } else if ((word & 0xffc00000) == 0x91000000) { /* add of a constant */
        *result = operand + pg_a64_field(word, 10, 12);
    } else if ((word & 0xffe0fc00) == 0x8b000000) { /* add of a register */
        *result = operand + run->registers[pg_a64_field(word, 16, 5)];
    } else if ((word & 0xdf800000) == 0xd2800000) { /* movz, movk */
        unsigned shift = 16 * pg_a64_field(word, 21, 2);
        uint64_t kept = pg_a64_field(word, 29, 1) ? *result & ~(UINT64_C(0xffff) << shift) : 0;
        *result = kept | (uint64_t)pg_a64_field(word, 5, 16) << shift;
    } else if ((word & 0xff000000) == 0x58000000) { /* ldr of a constant in the thunk */
        if (run->bytes.size < sizeof *result || at + wide > run->bytes.size - sizeof *result)
            return false;
        memcpy(result, run->bytes.data + (at + wide), sizeof *result);
    } else {
        return word == BTI_C;
    }
    return true;
}

bool pg_a64_read_thunk(struct pg_str name, struct pg_str bytes, uint64_t address, struct pg_thunk_code *ret)
{
    if (!is_thunk_name(name))
        return false;
    struct thunk_run run = {.bytes = bytes, .address = address};
    uint32_t word = 0;
    size_t at = 0;
    for (; at < (size_t)MAX_INSTRUCTIONS * PG_A64_SIZE && at + PG_A64_SIZE <= bytes.size; at += PG_A64_SIZE) {
        struct pg_str instruction = {bytes.data + at, PG_A64_SIZE};
        memcpy(&word, instruction.data, sizeof word);
        enum pg_flow flow = pg_a64_decode(instruction).flow;
        int64_t distance;
        ret->size = (uint32_t)at + PG_A64_SIZE;
        if (flow == PG_FLOW_JUMP && pg_a64_branch_distance(instruction, flow, &distance)) {
            ret->target = address + at + (uint64_t)distance;
            return true;
        }
        if (flow == PG_FLOW_INDIRECT_JUMP) {
            ret->target = run.registers[pg_a64_field(word, 5, 5)];
            return true;
        }
        if (!compute(&run, word, at))
            return false;
    }

    /* A landing pad directly before its function has no branch. */
    ret->target = address + at;
    return at == PG_A64_SIZE && word == BTI_C;
}
