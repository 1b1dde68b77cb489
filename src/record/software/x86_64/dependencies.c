#include "record/software/x86_64/dependencies.h"

#include "record/software/x86_64/native_form.h"

/* The model's numbers for the registers that are not in pg_x86_registers.words. */
enum { FIRST_VECTOR = 32, FIRST_MASK = 64, X87_STACK = 72 };

/* PG_NO_INPUT for a register that no instruction waits for. The CPU tracks the stack pointer without delay. */
static uint8_t timed_register(ZydisRegister reg)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_GPR8:
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64: return whole == ZYDIS_REGISTER_RSP ? PG_NO_INPUT : (uint8_t)ZydisRegisterGetId(whole);
    case ZYDIS_REGCLASS_FLAGS: return PG_FLAGS_REGISTER;
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM: return (uint8_t)(FIRST_VECTOR + ZydisRegisterGetId(reg));
    case ZYDIS_REGCLASS_MASK: return (uint8_t)(FIRST_MASK + ZydisRegisterGetId(reg));
    case ZYDIS_REGCLASS_X87: return X87_STACK;
    default: return PG_NO_INPUT;
    }
}

static bool divides(const char *name)
{
    return strstr(name, "div") || strstr(name, "sqrt");
}

/* The vector instructions for integers start with p or vp. */
static bool is_simple_vector_instruction(const ZydisDecodedInstruction *instruction, const char *name)
{
    return instruction->meta.category == ZYDIS_CATEGORY_LOGICAL_FP || name[name[0] == 'v'] == 'p';
}

static uint8_t latency_of(const ZydisDecodedInstruction *instruction, const struct pg_x86_step *step)
{
    if (instruction->meta.category == ZYDIS_CATEGORY_DATAXFER || step->action == PG_DO_PUSH ||
        step->action == PG_DO_POP)
        return 0;
    if (step->action != PG_DO_NATIVE)
        return PG_PLAIN_LATENCY;
    const char *name = ZydisMnemonicGetString(instruction->mnemonic);
    if (divides(name))
        return PG_DIVIDE_LATENCY;
    bool is_simple = step->register_set == PG_GENERAL_SET || is_simple_vector_instruction(instruction, name);
    return is_simple && !strstr(name, "mul") ? PG_PLAIN_LATENCY : PG_MULTIPLY_LATENCY;
}

/* Registers that find no room are left out. */
static void add_register(uint8_t *registers, size_t count, uint8_t unused, ZydisRegister reg)
{
    uint8_t number = timed_register(reg);
    uint8_t *place = memchr(registers, unused, count);
    if (number != PG_NO_INPUT && place)
        *place = number;
}

void pg_x86_set_dependencies(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands,
                             struct pg_x86_step *step)
{
    struct pg_dependencies *uses = &step->dependencies;
    *uses = (struct pg_dependencies){
        {PG_NO_INPUT, PG_NO_INPUT, PG_NO_INPUT}, {PG_NO_OUTPUT, PG_NO_OUTPUT}, latency_of(instruction, step)};
    bool has_inputs = !pg_x86_ignores_its_sources(instruction, operands);
    size_t count = step->action == PG_DO_NOTHING ? 0 : instruction->operand_count;
    for (const ZydisDecodedOperand *operand = operands; operand < operands + count; operand++) {
        /* An operand that is written only under a condition keeps its old value otherwise. */
        bool reads = operand->actions & ~ZYDIS_OPERAND_ACTION_WRITE;
        bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            if (reads && has_inputs)
                add_register(uses->inputs, PG_LENGTH(uses->inputs), PG_NO_INPUT, operand->reg.value);
            if (writes)
                add_register(uses->outputs, PG_LENGTH(uses->outputs), PG_NO_OUTPUT, operand->reg.value);
        } else if (step->action == PG_DO_ADDRESS) {
            add_register(uses->inputs, PG_LENGTH(uses->inputs), PG_NO_INPUT, operand->mem.base);
            add_register(uses->inputs, PG_LENGTH(uses->inputs), PG_NO_INPUT, operand->mem.index);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            step->loads |= reads;
            step->stores |= writes;
        }
    }
}
