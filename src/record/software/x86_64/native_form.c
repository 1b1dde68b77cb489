#include "record/software/x86_64/native_form.h"

/* The rest of the base instruction set jumps, uses the stack, or talks to the system. */
static bool is_plain_integer_instruction(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_SEMAPHORE:
    case ZYDIS_CATEGORY_SETCC:
    case ZYDIS_CATEGORY_SHIFT: return true;
    case ZYDIS_CATEGORY_FLAGOP:
        return instruction->mnemonic != ZYDIS_MNEMONIC_STD && instruction->mnemonic != ZYDIS_MNEMONIC_CLI &&
               instruction->mnemonic != ZYDIS_MNEMONIC_STI;
    default: return false;
    }
}

static bool only_computes(const ZydisDecodedInstruction *instruction)
{
    static const ZydisISAExt extensions[] = {
        ZYDIS_ISA_EXT_SSE,        ZYDIS_ISA_EXT_SSE2,       ZYDIS_ISA_EXT_SSE3,      ZYDIS_ISA_EXT_SSSE3,
        ZYDIS_ISA_EXT_SSE4,       ZYDIS_ISA_EXT_SSE4A,      ZYDIS_ISA_EXT_AVX,       ZYDIS_ISA_EXT_AVX2,
        ZYDIS_ISA_EXT_AVX_VNNI,   ZYDIS_ISA_EXT_AVX512EVEX, ZYDIS_ISA_EXT_AVX512VEX, ZYDIS_ISA_EXT_FMA,
        ZYDIS_ISA_EXT_F16C,       ZYDIS_ISA_EXT_BMI1,       ZYDIS_ISA_EXT_BMI2,      ZYDIS_ISA_EXT_LZCNT,
        ZYDIS_ISA_EXT_MOVBE,      ZYDIS_ISA_EXT_ADOX_ADCX,  ZYDIS_ISA_EXT_AES,       ZYDIS_ISA_EXT_AVXAES,
        ZYDIS_ISA_EXT_VAES,       ZYDIS_ISA_EXT_SHA,        ZYDIS_ISA_EXT_GFNI,      ZYDIS_ISA_EXT_PCLMULQDQ,
        ZYDIS_ISA_EXT_VPCLMULQDQ, ZYDIS_ISA_EXT_MMX,        ZYDIS_ISA_EXT_X87};
    if (instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED)
        return false;
    if (instruction->meta.isa_ext == ZYDIS_ISA_EXT_BASE || instruction->meta.isa_ext == ZYDIS_ISA_EXT_LONGMODE)
        return is_plain_integer_instruction(instruction);
    for (size_t i = 0; i < sizeof extensions / sizeof *extensions; i++)
        if (instruction->meta.isa_ext == extensions[i])
            return true;
    return false;
}

/* With a bit number in a register, these reach any distance from their memory operand. */
static bool tests_distant_bit(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands)
{
    ZydisMnemonic mnemonic = instruction->mnemonic;
    return (mnemonic == ZYDIS_MNEMONIC_BT || mnemonic == ZYDIS_MNEMONIC_BTC || mnemonic == ZYDIS_MNEMONIC_BTR ||
            mnemonic == ZYDIS_MNEMONIC_BTS) &&
           operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
}

bool pg_x86_ignores_its_sources(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands)
{
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_PXOR:
    case ZYDIS_MNEMONIC_XORPS:
    case ZYDIS_MNEMONIC_XORPD:
    case ZYDIS_MNEMONIC_VPXOR:
    case ZYDIS_MNEMONIC_VPXORD:
    case ZYDIS_MNEMONIC_VPXORQ:
    case ZYDIS_MNEMONIC_VXORPS:
    case ZYDIS_MNEMONIC_VXORPD:
    case ZYDIS_MNEMONIC_PCMPEQB:
    case ZYDIS_MNEMONIC_PCMPEQD:
    case ZYDIS_MNEMONIC_VPCMPEQB:
    case ZYDIS_MNEMONIC_VPCMPEQD: break;
    default: return false;
    }
    const ZydisDecodedOperand *last = &operands[instruction->operand_count_visible - 1];
    return !instruction->avx.mask.reg || instruction->avx.mask.reg == ZYDIS_REGISTER_K0
               ? last->type == ZYDIS_OPERAND_TYPE_REGISTER && last[-1].type == last->type &&
                     last[-1].reg.value == last->reg.value
               : false;
}

/* These fill the lowest lane of a register and keep the others. Compilers use them on registers that hold nothing, and
 * never look at the other lanes. */
static bool converts_an_integer(const ZydisDecodedInstruction *instruction)
{
    ZydisMnemonic mnemonic = instruction->mnemonic;
    return mnemonic == ZYDIS_MNEMONIC_CVTSI2SD || mnemonic == ZYDIS_MNEMONIC_CVTSI2SS ||
           mnemonic == ZYDIS_MNEMONIC_VCVTSI2SD || mnemonic == ZYDIS_MNEMONIC_VCVTSI2SS;
}

/* Notes how the instruction uses a vector or mask register. In doubt it needs the register and does not define it. */
static void note_vector_use(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands,
                            const ZydisDecodedOperand *operand, struct pg_x86_step *step)
{
    ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
    bool is_mask = class == ZYDIS_REGCLASS_MASK, legacy = instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    uint8_t bit = (uint8_t)(ZydisRegisterGetId(operand->reg.value) + (is_mask ? PG_FIRST_MASK_BIT : 0));
    if (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK && operand->reg.value == ZYDIS_REGISTER_K0)
        return; /* this stands for no masking */
    if (operand->actions & ~ZYDIS_OPERAND_ACTION_WRITE && !pg_x86_ignores_its_sources(instruction, operands) &&
        !converts_an_integer(instruction)) {
        step->needs |= UINT64_C(1) << bit;
        step->needs_upper |= class == ZYDIS_REGCLASS_YMM || class == ZYDIS_REGCLASS_ZMM;
    }
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
        step->is_skippable &= step->changes == PG_NO_BIT;
        step->changes = bit;
    }
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
        (!legacy || operand->size == 128 || converts_an_integer(instruction))) {
        step->defines = bit;
        step->defines_upper = !legacy;
    }
}

/* False for a register that the trampoline does not swap. */
static bool note_register(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands,
                          const ZydisDecodedOperand *operand, struct pg_x86_step *step, struct pg_x86_native_form *form)
{
    ZydisRegister reg = operand->reg.value;
    switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_GPR8:
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64:
        form->general |=
            (uint16_t)(1U << ZydisRegisterGetId(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg)));
        /* fall through */
    case ZYDIS_REGCLASS_FLAGS: step->is_skippable &= !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE); return true;
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
        form->vectors |= (uint16_t)(1U << ZydisRegisterGetId(reg));
        note_vector_use(instruction, operands, operand, step);
        break;
    case ZYDIS_REGCLASS_MASK:
        note_vector_use(instruction, operands, operand, step);
        form->needs_trampoline = true;
        break;
    case ZYDIS_REGCLASS_X87:
    case ZYDIS_REGCLASS_MMX: step->needs |= UINT64_C(1) << PG_OTHER_STATE_BIT; break;
    default:
        if (reg != ZYDIS_REGISTER_MXCSR && (reg < ZYDIS_REGISTER_X87CONTROL || reg > ZYDIS_REGISTER_X87TAG))
            return false;
        step->needs |= UINT64_C(1) << PG_OTHER_STATE_BIT;
    }
    step->register_set = instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ? PG_X87_AND_SSE_SET : PG_AVX_SET;
    return true;
}

/* Some instructions change vector or x87 state without naming it. */
static void note_hidden_state(const ZydisDecodedInstruction *instruction, struct pg_x86_step *step)
{
    if (instruction->meta.isa_ext == ZYDIS_ISA_EXT_X87 || instruction->mnemonic == ZYDIS_MNEMONIC_EMMS) {
        step->register_set = PG_X87_AND_SSE_SET;
        step->needs |= UINT64_C(1) << PG_OTHER_STATE_BIT;
    } else if (instruction->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER || instruction->mnemonic == ZYDIS_MNEMONIC_VZEROALL) {
        step->register_set = PG_AVX_SET;
        step->clears_upper = true;
    }
}

/* The emulator computes the address, so the prefixes for it go. So does a REX that only they kept from taking effect.
 */
static bool is_dropped_prefix(const ZydisDecodedInstruction *instruction, size_t at)
{
    uint8_t prefix = instruction->raw.prefixes[at].value;
    if ((prefix & 0xf0) == 0x40)
        return at + 1 < instruction->raw.prefix_count;
    return prefix != 0x66 && prefix != 0xf0 && prefix != 0xf2 && prefix != 0xf3;
}

/* The bit of the prefix that extends ModRM's base register. VEX and EVEX store it inverted. EVEX's is read from the
 * bytes, because Zydis 4 and 5 have different names for it. */
static bool has_high_base(const uint8_t *bytes, const ZydisDecodedInstruction *instruction)
{
    enum { EVEX_B_INVERTED = 0x20 };
    switch (instruction->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX: return !instruction->raw.vex.B;
    case ZYDIS_INSTRUCTION_ENCODING_EVEX: return !(bytes[instruction->raw.evex.offset + 1] & EVEX_B_INVERTED);
    default: return instruction->attributes & ZYDIS_ATTRIB_HAS_REX && instruction->raw.rex.B;
    }
}

/* Appends a ModRM byte and a displacement that mean [pointer], and returns where the original ones end. */
static size_t put_pointer_operand(const uint8_t *bytes, const ZydisDecodedInstruction *instruction,
                                  struct pg_x86_step *step, struct pg_x86_native_form *form)
{
    /* No instruction with a memory operand uses all three of rbp, rsi and rdi, or of r13 to r15. */
    step->pointer = has_high_base(bytes, instruction) ? PG_RBP + 8 : PG_RBP;
    while (form->general >> step->pointer & 1)
        step->pointer++;
    form->general |= (uint16_t)(1U << step->pointer);
    form->bytes[form->size++] = (uint8_t)(0x40 | instruction->raw.modrm.reg << 3 | (step->pointer & 7));
    form->bytes[form->size++] = 0;
    bool has_sib = instruction->attributes & ZYDIS_ATTRIB_HAS_SIB;
    return instruction->raw.modrm.offset + 1U + has_sib + instruction->raw.disp.size / 8U;
}

bool pg_x86_make_native_form(const uint8_t *bytes, const ZydisDecodedInstruction *instruction,
                             const ZydisDecodedOperand *operands, struct pg_x86_step *step,
                             struct pg_x86_native_form *form)
{
    if (!only_computes(instruction) || tests_distant_bit(instruction, operands))
        return false;
    *form = (struct pg_x86_native_form){0};
    step->is_skippable = true;
    bool has_memory = false;
    for (const ZydisDecodedOperand *operand = operands; operand < operands + instruction->operand_count; operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && !note_register(instruction, operands, operand, step, form))
            return false;
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        if (operand->encoding != ZYDIS_OPERAND_ENCODING_MODRM_RM || operand->mem.type != ZYDIS_MEMOP_TYPE_MEM ||
            operand->size > 8 * PG_MAX_OPERAND_SIZE)
            return false;
        has_memory = true;
    }
    note_hidden_state(instruction, step);
    bool uses_other_state = step->needs >> PG_OTHER_STATE_BIT & 1;
    step->is_skippable &= !uses_other_state && !step->clears_upper && step->register_set != PG_GENERAL_SET;
    form->register_set = step->register_set;
    form->needs_trampoline |= uses_other_state || step->clears_upper || form->general >> PG_RSP & 1 ||
                              instruction->encoding > ZYDIS_INSTRUCTION_ENCODING_VEX;

    for (size_t at = 0; at < instruction->length;) {
        if (has_memory && at == instruction->raw.modrm.offset)
            at = put_pointer_operand(bytes, instruction, step, form);
        else if (at < instruction->raw.prefix_count && is_dropped_prefix(instruction, at))
            at++;
        else
            form->bytes[form->size++] = bytes[at++];
    }
    return true;
}
