#include "record/software/x86_64/decode.h"

#include "record/software/x86_64/dependencies.h"
#include "record/software/x86_64/native_form.h"

static uint8_t general_register(ZydisRegister reg)
{
    if (reg == ZYDIS_REGISTER_NONE)
        return PG_NO_REGISTER;
    if (reg == ZYDIS_REGISTER_RIP || reg == ZYDIS_REGISTER_EIP)
        return PG_IP_REGISTER;
    return (uint8_t)ZydisRegisterGetId(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg));
}

static bool is_general(ZydisRegister reg)
{
    ZydisRegisterClass class = ZydisRegisterGetClass(reg);
    return class >= ZYDIS_REGCLASS_GPR8 && class <= ZYDIS_REGCLASS_GPR64;
}

static bool set_address(const ZydisDecodedOperandMem *memory, struct pg_x86_step *step)
{
    step->base = general_register(memory->base);
    step->index = general_register(memory->index);
    step->scale = memory->scale;
    step->displacement = (int32_t)memory->disp.value;
    if (memory->type == ZYDIS_MEMOP_TYPE_MEM && memory->segment == ZYDIS_REGISTER_FS) {
        step->segment = PG_FS_REGISTER;
        step->needs |= UINT64_C(1) << PG_FS_BASE_BIT;
    } else if (memory->type == ZYDIS_MEMOP_TYPE_MEM && memory->segment == ZYDIS_REGISTER_GS) {
        step->segment = PG_GS_REGISTER;
        step->needs |= UINT64_C(1) << PG_OTHER_STATE_BIT;
    }
    return step->displacement == memory->disp.value;
}

/* False for an operand that the interpreter does not handle, such as AH or a 64-bit immediate. */
static bool set_operand(const ZydisDecodedOperand *operand, struct pg_x86_step *step, struct pg_x86_operand *ret)
{
    ret->size = (uint8_t)(operand->size / 8);
    switch (operand->type) {
    case ZYDIS_OPERAND_TYPE_REGISTER: {
        ZydisRegister reg = operand->reg.value;
        if (!is_general(reg) || (reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH))
            return false;
        ret->kind = PG_OPERAND_REGISTER;
        ret->reg = general_register(reg);
        return true;
    }
    case ZYDIS_OPERAND_TYPE_MEMORY: ret->kind = PG_OPERAND_MEMORY; return set_address(&operand->mem, step);
    case ZYDIS_OPERAND_TYPE_IMMEDIATE:
        ret->kind = operand->imm.is_relative ? PG_OPERAND_RELATIVE : PG_OPERAND_IMMEDIATE;
        ret->reg = operand->imm.is_relative ? PG_IP_REGISTER : PG_NO_REGISTER;
        ret->size = sizeof(uint64_t);
        step->immediate = (int32_t)operand->imm.value.s;
        return operand->size < 64 || step->immediate == operand->imm.value.s;
    default: return false;
    }
}

/* `step` gets the condition of a jump. */
static enum pg_x86_action branch_action(const ZydisDecodedInstruction *instruction, struct pg_x86_step *step)
{
    /* With a 16-bit operand size, Intel and AMD disagree. Compilers put 0x66 only on calls that also have REX.W. */
    for (size_t i = 0; i < instruction->raw.prefix_count; i++)
        if (instruction->raw.prefixes[i].value == 0x66 && !instruction->raw.rex.W)
            return PG_DO_STOP;
    if (instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
        return PG_DO_STOP;
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_JMP: return PG_DO_JUMP;
    case ZYDIS_MNEMONIC_CALL: return PG_DO_CALL;
    case ZYDIS_MNEMONIC_RET: return PG_DO_RETURN;
    case ZYDIS_MNEMONIC_JRCXZ: step->condition = PG_IF_RCX_IS_ZERO; return PG_DO_JUMP_IF;
    default:
        step->condition = instruction->opcode & 0x0f;
        return (instruction->opcode & 0xf0) == (instruction->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70)
                   ? PG_DO_JUMP_IF
                   : PG_DO_STOP;
    }
}

static enum pg_x86_action string_action(const ZydisDecodedInstruction *instruction, struct pg_x86_step *step)
{
    step->first.size = (uint8_t)(instruction->operand_width / 8);
    step->repeated = instruction->attributes & ZYDIS_ATTRIB_HAS_REP;
    if (step->short_address ||
        instruction->attributes & (ZYDIS_ATTRIB_HAS_SEGMENT | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
        return PG_DO_STOP;
    switch (instruction->opcode & 0xfe) {
    case 0xa4: return PG_DO_COPY_STRING;
    case 0xaa: return PG_DO_FILL_STRING;
    default: return PG_DO_STOP;
    }
}

/* PG_DO_NATIVE stands for every instruction that the interpreter does not know. */
static enum pg_x86_action action_of(const ZydisDecodedInstruction *instruction, struct pg_x86_step *step)
{
    if (instruction->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER)
        return PG_DO_ZERO_UPPER;
    if (instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        return PG_DO_NATIVE;
    if (instruction->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
        return branch_action(instruction, step);
    if (instruction->meta.category == ZYDIS_CATEGORY_STRINGOP)
        return string_action(instruction, step);
    if (instruction->meta.category == ZYDIS_CATEGORY_PREFETCH)
        return PG_DO_NOTHING;
    step->condition = instruction->opcode & 0x0f;
    if (instruction->meta.category == ZYDIS_CATEGORY_CMOV)
        return PG_DO_MOVE_IF;
    if (instruction->meta.category == ZYDIS_CATEGORY_SETCC)
        return PG_DO_SET_IF;
    bool whole_words = instruction->operand_width == 64;
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_NOP: return instruction->opcode == 0x0d ? PG_DO_STOP : PG_DO_NOTHING; /* AMD faults on that */
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_LFENCE:
    case ZYDIS_MNEMONIC_MFENCE:
    case ZYDIS_MNEMONIC_SFENCE: return PG_DO_NOTHING;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX: return PG_DO_MOVE;
    case ZYDIS_MNEMONIC_MOVSX: return PG_DO_MOVE_SIGNED;
    case ZYDIS_MNEMONIC_MOVSXD: return whole_words ? PG_DO_MOVE_SIGNED : PG_DO_NATIVE;
    case ZYDIS_MNEMONIC_LEA: return PG_DO_ADDRESS;
    case ZYDIS_MNEMONIC_ADD: return PG_DO_ADD;
    case ZYDIS_MNEMONIC_SUB: return PG_DO_SUBTRACT;
    case ZYDIS_MNEMONIC_CMP: return PG_DO_COMPARE;
    case ZYDIS_MNEMONIC_AND: return PG_DO_AND;
    case ZYDIS_MNEMONIC_TEST: return PG_DO_TEST;
    case ZYDIS_MNEMONIC_OR: return PG_DO_OR;
    case ZYDIS_MNEMONIC_XOR: return PG_DO_XOR;
    case ZYDIS_MNEMONIC_INC: step->immediate = 1; return PG_DO_INCREMENT;
    case ZYDIS_MNEMONIC_DEC: step->immediate = -1; return PG_DO_INCREMENT;
    case ZYDIS_MNEMONIC_PUSH: return whole_words ? PG_DO_PUSH : PG_DO_STOP;
    case ZYDIS_MNEMONIC_POP: return whole_words ? PG_DO_POP : PG_DO_STOP;
    case ZYDIS_MNEMONIC_LEAVE: return whole_words ? PG_DO_LEAVE : PG_DO_STOP;
    default: return PG_DO_NATIVE;
    }
}

static bool set_operands(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands,
                         struct pg_x86_step *step)
{
    return (instruction->operand_count_visible < 1 || set_operand(&operands[0], step, &step->first)) &&
           (instruction->operand_count_visible < 2 || set_operand(&operands[1], step, &step->second));
}

/* Zydis 5 decodes APX, whose registers r16 to r31 the emulator does not have. An instruction reaches them through a
 * REX2 prefix, or through bits of an EVEX prefix that are fixed without APX. */
static bool uses_apx(const uint8_t *bytes, const ZydisDecodedInstruction *instruction,
                     const ZydisDecodedOperand *operands)
{
    enum { EVEX_B4 = 0x08, EVEX_X4_INVERTED = 0x04 };
    if (instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX)
        return instruction->encoding > ZYDIS_INSTRUCTION_ENCODING_MVEX;
    const uint8_t *prefix = bytes + instruction->raw.evex.offset;
    if (prefix[1] & EVEX_B4 || !(prefix[2] & EVEX_X4_INVERTED))
        return true;
    for (size_t i = 0; i < instruction->operand_count; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER && is_general(operands[i].reg.value) &&
            general_register(operands[i].reg.value) >= PG_GENERAL_REGISTERS)
            return true;
    return false;
}

/* Zydis 4.0 takes a 32-bit address without a base register for one based on r13d if the prefix extends the base. */
static bool is_misread(const ZydisDecodedInstruction *instruction)
{
    return instruction->address_width == 32 && instruction->attributes & ZYDIS_ATTRIB_HAS_SIB &&
           instruction->raw.modrm.mod == 0 && instruction->raw.sib.base == PG_RBP;
}

static const struct pg_x86_operand no_operand = {PG_OPERAND_NONE, PG_NO_REGISTER, sizeof(uint64_t)};

static bool make_native(const uint8_t *bytes, const ZydisDecodedInstruction *instruction,
                        const ZydisDecodedOperand *operands, struct pg_x86_step *step, struct pg_x86_native_form *form)
{
    step->action = PG_DO_NATIVE;
    step->first = step->second = no_operand;
    if (!pg_x86_make_native_form(bytes, instruction, operands, step, form))
        return false;
    for (size_t i = 0; i < instruction->operand_count; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            set_operand(&operands[i], step, &step->first);
    return true;
}

struct pg_x86_step pg_x86_decode_step(struct pg_str code, struct pg_x86_native_form *form)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!code.size || ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &instruction, operands)))
        return (struct pg_x86_step){0};

    struct pg_x86_step step = {.size = instruction.length,
                               .first = no_operand,
                               .second = no_operand,
                               .base = PG_NO_REGISTER,
                               .index = PG_NO_REGISTER,
                               .segment = PG_NO_REGISTER,
                               .changes = PG_NO_BIT,
                               .defines = PG_NO_BIT,
                               .short_address = instruction.address_width == 32};
    const uint8_t *bytes = (const uint8_t *)code.data;
    step.action = (uint8_t)action_of(&instruction, &step);
    if (step.action == PG_DO_STOP || is_misread(&instruction) || uses_apx(bytes, &instruction, operands))
        return (struct pg_x86_step){0};
    bool is_interpreted =
        step.action == PG_DO_NOTHING || (step.action != PG_DO_NATIVE && set_operands(&instruction, operands, &step));
    if (!is_interpreted && !make_native(bytes, &instruction, operands, &step, form))
        return (struct pg_x86_step){0};
    step.operands = step.first.kind == PG_OPERAND_MEMORY    ? PG_MEMORY_VALUE
                    : step.second.kind == PG_OPERAND_MEMORY ? PG_VALUE_MEMORY
                                                            : PG_VALUE_VALUE;
    pg_x86_set_dependencies(&instruction, operands, &step);
    return step;
}
