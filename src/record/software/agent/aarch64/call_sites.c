#include "record/software/agent/call_sites.h"

enum {
    INSTRUCTION_SIZE = 4,
    LOOK_BACK = 256 * INSTRUCTION_SIZE,
    NUMBER_REGISTER = 8,
    FIRST_CALLEE_SAVED = 19,
    ZERO_REGISTER = 31,
};

static uint32_t read_instruction(const uint8_t *at)
{
    return (uint32_t)at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static bool is_system_call(uint32_t word)
{
    return word == 0xd4000001;
}

/* b, bl, br, blr and ret. The instruction after one may start a function, whose arguments are unknown. */
static bool leaves_the_line(uint32_t word)
{
    return (word & 0x7c000000) == 0x14000000 || (word & 0xfe000000) == 0xd6000000;
}

/* Integer arithmetic and loads have their destination in the lowest five bits, and a load of a pair has two. */
static bool may_write(uint32_t word, unsigned number)
{
    bool is_arithmetic = (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000;
    bool is_pair = (word & 0x3c400000) == 0x28400000, is_load = (word & 0x3c000000) == 0x38000000 && word & 0xc00000;
    return ((is_arithmetic || is_pair || is_load) && (word & 31) == number) ||
           (is_pair && (word >> 10 & 31) == number) || (is_system_call(word) && number == 0);
}

/* What the instructions from `start` up to `at` leave in a register. */
static int64_t value_before(const uint8_t *start, const uint8_t *at, unsigned number)
{
    while (number != ZERO_REGISTER && at - start >= INSTRUCTION_SIZE) {
        at -= INSTRUCTION_SIZE;
        uint32_t word = read_instruction(at);
        if (leaves_the_line(word) && number < FIRST_CALLEE_SAVED)
            break;
        if (!may_write(word, number))
            continue;
        if ((word & 0x7fe00000) == 0x52800000) /* movz without a shift */
            return word >> 5 & 0xffff;
        if ((word & 0x7fe0ffe0) != 0x2a0003e0) /* mov from a register */
            break;
        number = word >> 16 & 31;
    }
    return number == ZERO_REGISTER ? 0 : PG_NOT_CONSTANT;
}

bool pg_call_site_next(const uint8_t *start, const uint8_t *end, struct pg_call_site *site)
{
    const uint8_t *at = site->address ? site->address + INSTRUCTION_SIZE : start;
    for (; end - at >= INSTRUCTION_SIZE; at += INSTRUCTION_SIZE)
        if (is_system_call(read_instruction(at))) {
            const uint8_t *first = at - start > LOOK_BACK ? at - LOOK_BACK : start;
            *site = (struct pg_call_site){at, value_before(first, at, NUMBER_REGISTER), value_before(first, at, 0)};
            return true;
        }
    return false;
}
