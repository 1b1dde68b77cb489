#include "record/software/aarch64/dependencies.h"

#include "record/software/aarch64/machine.h"

/* The model's numbers for the registers after the general ones. */
enum { FIRST_VECTOR = PG_A64_REGISTERS, FLAGS = 2 * PG_A64_REGISTERS };

/* Nothing waits for the stack pointer or the zero register. */
static uint8_t input(uint32_t word, unsigned field)
{
    uint32_t number = pg_a64_register(word, field);
    return number == PG_A64_SP_OR_ZERO ? PG_NO_INPUT : (uint8_t)number;
}

static uint8_t output(uint32_t word, unsigned field)
{
    return (uint8_t)pg_a64_register(word, field);
}

static uint8_t vector(uint32_t word, unsigned field)
{
    return (uint8_t)(FIRST_VECTOR + pg_a64_register(word, field));
}

static void set_with_immediate(uint32_t word, struct pg_dependencies *uses)
{
    enum { ADDITION = 2, LOGIC = 4, MOVE = 5, SETS_FLAGS = 3 };
    uint32_t kind = pg_a64_field(word, 23, 3);
    if (kind >= ADDITION && kind != MOVE)
        uses->inputs[0] = input(word, PG_A64_RN);
    uses->outputs[0] = output(word, PG_A64_RD);
    if ((kind == ADDITION && pg_a64_bit(word, 29)) || (kind == LOGIC && pg_a64_field(word, 29, 2) == SETS_FLAGS))
        uses->outputs[1] = FLAGS;
}

static void set_with_registers(uint32_t word, struct pg_dependencies *uses)
{
    enum { LOGIC = 0x0a, WITH_FLAGS = 0x1a, MULTIPLICATION = 0x1b, ONE_OR_TWO_SOURCES = 6, SETS_FLAGS = 3 };
    uint32_t kind = pg_a64_field(word, 24, 5);
    bool sets_flags = kind == LOGIC ? pg_a64_field(word, 29, 2) == SETS_FLAGS : pg_a64_bit(word, 29);
    *uses = (struct pg_dependencies){{input(word, PG_A64_RN), input(word, PG_A64_RM), PG_NO_INPUT},
                                     {output(word, PG_A64_RD), sets_flags ? FLAGS : PG_NO_OUTPUT},
                                     PG_PLAIN_LATENCY};
    if (kind == MULTIPLICATION) {
        uses->inputs[2] = input(word, PG_A64_RA);
        uses->latency = PG_MULTIPLY_LATENCY;
    } else if (kind == WITH_FLAGS && pg_a64_field(word, 21, 3) != ONE_OR_TWO_SOURCES) {
        uses->inputs[2] = FLAGS;
    } else if ((word & 0x7fe0f800) == 0x1ac00800) { /* udiv, sdiv */
        uses->latency = PG_DIVIDE_LATENCY;
    }
}

static void set_vector(uint32_t word, struct pg_dependencies *uses)
{
    bool compares = (word & 0xff20fc07) == 0x1e202000, has_addend = pg_a64_field(word, 24, 8) == 0x1f;
    *uses = (struct pg_dependencies){
        {vector(word, PG_A64_RN), vector(word, PG_A64_RM), has_addend ? vector(word, PG_A64_RA) : PG_NO_INPUT},
        {compares ? FLAGS : vector(word, PG_A64_RD), PG_NO_OUTPUT},
        PG_MULTIPLY_LATENCY};
}

static void set_control(uint32_t word, struct pg_a64_dependencies *uses)
{
    bool tests_flags = (word & 0xff000000) == 0x54000000, tests_register = (word & 0x7c000000) == 0x34000000;
    uses->is_conditional = tests_flags || tests_register;
    uses->is_indirect = (word & 0xfec00000) == 0xd6000000;
    uses->registers.inputs[0] = tests_flags ? FLAGS : tests_register ? input(word, PG_A64_RD) : PG_NO_INPUT;
}

static void set_transfer(uint32_t word, struct pg_a64_dependencies *uses)
{
    enum { LITERAL = 1, PAIR = 2, SINGLE = 3 };
    uint32_t kind = pg_a64_field(word, 28, 2);
    bool is_vector = pg_a64_bit(word, 26), extends_sign = kind == SINGLE && !is_vector && pg_a64_bit(word, 23);
    uses->loads = kind == LITERAL || extends_sign || pg_a64_bit(word, 22);
    uses->stores = !uses->loads;
    uses->base = kind == LITERAL ? PG_NO_INPUT : input(word, PG_A64_RN);
    uses->index = (word & 0x3b200c00) == 0x38200800 ? input(word, PG_A64_RM) : PG_NO_INPUT;
    uses->registers.latency = 0;
    if (uses->stores) {
        uses->registers.inputs[0] = is_vector ? vector(word, PG_A64_RD) : input(word, PG_A64_RD);
        return;
    }
    uses->registers.outputs[0] = is_vector ? vector(word, PG_A64_RD) : output(word, PG_A64_RD);
    if (kind == PAIR)
        uses->registers.outputs[1] = is_vector ? vector(word, PG_A64_RA) : output(word, PG_A64_RA);
}

struct pg_a64_dependencies pg_a64_dependencies_of(uint32_t word)
{
    struct pg_a64_dependencies uses = {
        .registers = {{PG_NO_INPUT, PG_NO_INPUT, PG_NO_INPUT}, {PG_NO_OUTPUT, PG_NO_OUTPUT}, PG_PLAIN_LATENCY}};
    switch (pg_a64_field(word, 25, 4)) {
    case 0x2: break;
    case 0x8:
    case 0x9: set_with_immediate(word, &uses.registers); break;
    case 0x5:
    case 0xd: set_with_registers(word, &uses.registers); break;
    case 0x7:
    case 0xf: set_vector(word, &uses.registers); break;
    case 0xa:
    case 0xb: set_control(word, &uses); break;
    default: set_transfer(word, &uses);
    }
    return uses;
}
