#include "record/software/decode.h"

#include "arch/x86_64/decode.h"
#include "base/memory.h"

/* The opcodes that may run natively: they touch only registers and up to 64 bytes at their ModRM operand.
 *   i  integer, no ModRM      m  integer, ModRM      r  integer, ModRM that must be a register
 *   s  vector, no ModRM       v  vector, ModRM       n  no effect       .  anything else */
static const char one_byte[] = "mmmmii..mmmmii.." /* 0 */
                               "mmmmii..mmmmii.." /* 1 */
                               "mmmmii..mmmmii.." /* 2 */
                               "mmmmii..mmmmii.." /* 3 */
                               "................" /* 4 */
                               "................" /* 5 */
                               "...m.....m.m...." /* 6 */
                               "................" /* 7 */
                               "mm.mmmmmmmmm.m.m" /* 8 */
                               "iiiiiiiiii.s..ii" /* 9 */
                               "........ii......" /* a */
                               "iiiiiiiiiiiiiiii" /* b */
                               "mm....mm........" /* c */
                               "mmmm....vvvvvvvv" /* d */
                               "................" /* e */
                               ".....immii..n.mm";

static const char two_byte[] = ".............m.." /* 0 */
                               "vvvvvvvvnn..nnnn" /* 1 */
                               "........vvvvvvvv" /* 2 */
                               "................" /* 3 */
                               "mmmmmmmmmmmmmmmm" /* 4 */
                               "vvvvvvvvvvvvvvvv" /* 5 */
                               "vvvvvvvvvvvvvvvv" /* 6 */
                               "vvvvvvvs....vvvv" /* 7 */
                               "................" /* 8 */
                               "mmmmmmmmmmmmmmmm" /* 9 */
                               "...rmm.....rmmvm" /* a */
                               "mm.r..mmm.mrmmmm" /* b */
                               "mmvmvvvmiiiiiiii" /* c */
                               "vvvvvvvvvvvvvvvv" /* d */
                               "vvvvvvvvvvvvvvvv" /* e */
                               "vvvvvvv.vvvvvvv.";

enum encoding { LEGACY, VEX, EVEX };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

struct parts {
    const uint8_t *at, *end;
    struct pg_decoded step;
    struct pg_native_form *form;
    enum encoding encoding;
    uint8_t rex, map, opcode, repeat, extra_register;
    bool narrow, locked;
};

static uint8_t keep(struct parts *parts, uint8_t byte)
{
    return parts->form->bytes[parts->form->size++] = byte;
}

/* The native form needs none of those that only affect the address. */
static void read_prefixes(struct parts *parts)
{
    for (;; parts->at++) {
        switch (*parts->at) {
        case 0x26:
        case 0x2e:
        case 0x36:
        case 0x3e: break;
        case 0xf0: parts->locked = keep(parts, 0xf0); break;
        case 0x64:
        case 0x65: parts->step.segment = *parts->at; break;
        case 0x67: parts->step.short_address = true; break;
        case 0x66: parts->narrow = keep(parts, 0x66); break;
        case 0xf2:
        case 0xf3: parts->repeat = keep(parts, *parts->at); break;
        default: return;
        }
    }
}

/* False for APX, which has more registers than we do. */
static bool read_vector_prefix(struct parts *parts)
{
    uint8_t kind = keep(parts, *parts->at++), first = keep(parts, *parts->at++);
    uint8_t second = kind == 0xc5 ? first : keep(parts, *parts->at++);
    parts->encoding = kind == 0x62 ? EVEX : VEX;
    parts->map = kind == 0xc5 ? 1 : first & (kind == 0x62 ? 0x0f : 0x1f);
    parts->rex = (uint8_t)(~first >> 5 & (kind == 0xc5 ? REX_R : 7));
    parts->extra_register = (uint8_t)(~second >> 3 & 7);
    if (kind != 0x62)
        return parts->map >= 1 && parts->map <= 3;
    parts->form->mask_at = parts->form->size;
    keep(parts, *parts->at++);
    return second & 4 && parts->map >= 1 && parts->map <= 6 && parts->map != 4;
}

static char mapped_letter(const struct parts *parts)
{
    uint8_t opcode = parts->opcode;
    if (parts->map == 1 && parts->encoding != LEGACY && opcode != 0x77)
        return opcode == 0xf7 ? '.' : 'v';
    if (parts->map == 1)
        return two_byte[opcode];
    /* Tiles, system instructions, gathers, scatters and stores through a register. */
    if (parts->map == 2 && ((opcode & 0xfc) == 0x48 || (opcode & 0xfc) == 0x80 || (opcode & 0xfc) == 0x90 ||
                            (opcode & 0xfc) == 0xa0 || (opcode & 0xfe) == 0xc6 || opcode >= 0xf8))
        return opcode == 0x83 ? 'v' : '.';
    return opcode >= 0xf0 && (parts->map == 2 || parts->encoding == VEX) && parts->encoding != EVEX ? 'm' : 'v';
}

/* Reads through the opcode, and returns its letter. */
static char read_opcode(struct parts *parts)
{
    if (*parts->at == 0x62 || *parts->at == 0xc4 || *parts->at == 0xc5) {
        if (!read_vector_prefix(parts))
            return '.';
    } else {
        if ((*parts->at & 0xf0) == 0x40)
            parts->rex = keep(parts, *parts->at++) & 0x0f;
        if (*parts->at == 0x0f) {
            keep(parts, *parts->at++);
            parts->map = *parts->at == 0x38 ? 2 : *parts->at == 0x3a ? 3 : 1;
        }
        if (parts->map > 1)
            keep(parts, *parts->at++);
    }
    parts->opcode = keep(parts, *parts->at++);
    if (parts->map)
        return mapped_letter(parts);
    return one_byte[parts->opcode];
}

static int32_t read_number(struct parts *parts, size_t size)
{
    int32_t number = 0;
    memcpy(&number, parts->at, PG_MIN(size, sizeof number));
    parts->at += size;
    return size == 1 ? (int8_t)number : number;
}

static uint8_t extended(const struct parts *parts, unsigned low, unsigned bit)
{
    return (uint8_t)((low & 7) | (parts->rex & bit ? 8 : 0));
}

static void read_address(struct parts *parts, unsigned mode, unsigned base)
{
    struct pg_decoded *step = &parts->step;
    bool indexed = base == 4;
    step->index = PG_NO_REGISTER;
    if (indexed) {
        uint8_t sib = *parts->at++, index = extended(parts, sib >> 3, REX_X);
        step->index = index == PG_RSP ? PG_NO_REGISTER : index;
        step->scale = sib >> 6;
        base = sib & 7;
    }
    bool baseless = mode == 0 && base == 5;
    step->base = !baseless ? extended(parts, base, REX_B) : indexed ? PG_NO_REGISTER : PG_IP_REGISTER;
    step->number = read_number(parts, baseless || mode == 2 ? 4 : mode);
    step->scaled = parts->encoding == EVEX && mode == 1 && step->number;
}

static void read_modrm(struct parts *parts)
{
    struct pg_decoded *step = &parts->step;
    uint8_t modrm = *parts->at++;
    step->reg = extended(parts, modrm >> 3, REX_R);
    step->operand = modrm >= 0xc0 ? PG_OPERAND_REGISTER : PG_OPERAND_MEMORY;
    if (step->operand == PG_OPERAND_REGISTER) {
        step->base = extended(parts, keep(parts, modrm), REX_B);
        return;
    }
    read_address(parts, modrm >> 6, modrm & 7);

    /* No instruction that runs natively uses one of these three without naming it. */
    uint8_t pointer = PG_RBP;
    while (pointer == (step->reg & 7) || pointer == parts->extra_register)
        pointer++;
    step->pointer = extended(parts, pointer, REX_B);
    keep(parts, (uint8_t)(0x40 | (modrm & 0x38) | pointer));
    parts->form->displacement_at = parts->form->size;
    keep(parts, 0);
}

static enum pg_action with_number(struct parts *parts, enum pg_operand operand, enum pg_action action)
{
    parts->step.operand = (uint8_t)operand;
    parts->step.number = read_number(parts, (size_t)(parts->end - parts->at));
    return action;
}

/* The instructions without ModRM that use the stack, the string registers or the instruction pointer. */
static enum pg_action implicit_action(struct parts *parts)
{
    struct pg_decoded *step = &parts->step;
    uint8_t opcode = parts->opcode;
    if (parts->encoding != LEGACY || parts->map > 1 || step->short_address)
        return PG_DO_STOP;
    if (!parts->map && ((opcode & 0xfe) == 0xa4 || (opcode & 0xfe) == 0xaa)) {
        step->width = opcode & 1 ? step->width : 1;
        step->repeated = parts->repeat;
        return step->segment ? PG_DO_STOP : opcode < 0xaa ? PG_DO_COPY_STRING : PG_DO_FILL_STRING;
    }
    if (step->width == 2)
        return PG_DO_STOP;
    if ((opcode & 0xf0) == (parts->map ? 0x80 : 0x70) || (!parts->map && opcode == 0xe3)) {
        step->condition = opcode == 0xe3 ? PG_IF_RCX_IS_ZERO : opcode & 0x0f;
        return with_number(parts, PG_OPERAND_RELATIVE, PG_DO_BRANCH);
    }
    if (!parts->map && (opcode & 0xf0) == 0x50) {
        step->operand = PG_OPERAND_REGISTER;
        step->base = extended(parts, opcode, REX_B);
        return opcode < 0x58 ? PG_DO_PUSH : PG_DO_POP;
    }
    switch (parts->map ? 0 : opcode) {
    case 0x68:
    case 0x6a: return with_number(parts, PG_OPERAND_NUMBER, PG_DO_PUSH);
    case 0xc2:
    case 0xc3: return with_number(parts, PG_OPERAND_NUMBER, PG_DO_RETURN);
    case 0xc9: return PG_DO_LEAVE;
    case 0xe8: return with_number(parts, PG_OPERAND_RELATIVE, PG_DO_CALL);
    case 0xe9:
    case 0xeb: return with_number(parts, PG_OPERAND_RELATIVE, PG_DO_JUMP);
    default: return PG_DO_STOP;
    }
}

/* The exceptions to the one-byte table. Plain moves could run natively, but are most of all code. */
static enum pg_action one_byte_action(const struct parts *parts)
{
    static const enum pg_action last_group[8] = {PG_DO_NATIVE, PG_DO_NATIVE, PG_DO_CALL, [4] = PG_DO_JUMP,
                                                 [6] = PG_DO_PUSH};
    unsigned group = parts->step.reg & 7;
    bool in_memory = parts->step.operand == PG_OPERAND_MEMORY, narrow = parts->step.width == 2;
    switch (parts->opcode) {
    case 0x89: return narrow ? PG_DO_NATIVE : PG_DO_STORE;
    case 0x8b: return narrow ? PG_DO_NATIVE : PG_DO_MOVE;
    case 0x8d: return narrow ? PG_DO_STOP : PG_DO_ADDRESS;
    case 0x8f: return narrow || group ? PG_DO_STOP : PG_DO_POP;
    case 0x90: return parts->repeat ? PG_DO_STOP : PG_DO_NATIVE; /* PAUSE waits for another thread */
    case 0xc6:
    case 0xc7: return group ? PG_DO_STOP : PG_DO_NATIVE;
    case 0xdd: return in_memory && (group == 4 || group == 6) ? PG_DO_STOP : PG_DO_NATIVE; /* FRSTOR, FNSAVE */
    case 0xff: return narrow && group > 1 ? PG_DO_STOP : last_group[group];
    default: return PG_DO_NATIVE;
    }
}

static enum pg_action action_of(struct parts *parts, char letter)
{
    if (letter == '.')
        return implicit_action(parts);
    if (letter == 'n') /* RDSSP is among the hints, and has an effect under a shadow stack */
        return parts->opcode == 0x1e && (*parts->at & 0xf8) == 0xc8 ? PG_DO_STOP : PG_DO_NOTHING;
    if (letter != 'i' && letter != 's')
        read_modrm(parts);
    bool in_memory = parts->step.operand == PG_OPERAND_MEMORY;
    unsigned group = parts->step.reg & 7;
    if (letter == 'r' && in_memory)
        return PG_DO_STOP;
    if (!parts->map)
        return one_byte_action(parts);
    if (parts->map == 1 && parts->opcode == 0xae) { /* fences, and the accesses to MXCSR */
        if (parts->narrow || parts->repeat)
            return PG_DO_STOP;
        return in_memory ? (group == 2 || group == 3 ? PG_DO_NATIVE : PG_DO_STOP)
                         : (group >= 5 && parts->encoding == LEGACY ? PG_DO_NOTHING : PG_DO_STOP);
    }
    return parts->map == 1 && parts->opcode == 0xc7 && (group != 1 || !in_memory) ? PG_DO_STOP : PG_DO_NATIVE;
}

struct pg_decoded pg_decode_step(struct pg_str code, struct pg_native_form *form)
{
    uint8_t padded[3 * PG_MAX_INSTRUCTION] = {0};
    code.size = PG_MIN(code.size, PG_MAX_INSTRUCTION);
    if (code.size < 1 + (size_t)(code.size && code.data[0] == (char)0xf0))
        return (struct pg_decoded){0};
    memcpy(padded, code.data, code.size);
    size_t lock = padded[0] == 0xf0; /* the length decoder makes an instruction of it */
    struct pg_instruction instruction = pg_x86_decode(pg_str_from(code, lock));

    *form = (struct pg_native_form){0};
    struct parts parts = {.at = padded, .end = padded + lock + instruction.size, .form = form};
    read_prefixes(&parts);
    char letter = read_opcode(&parts);
    if (instruction.flow == PG_FLOW_INVALID || parts.at > parts.end)
        return (struct pg_decoded){0};
    parts.step.size = (uint8_t)(parts.end - padded);
    parts.step.width = parts.rex & REX_W ? 8 : parts.narrow ? 2 : 4;
    if (letter == 'v' || letter == 's')
        parts.step.unit = parts.encoding == LEGACY ? PG_UNIT_SSE : PG_UNIT_AVX;
    parts.step.action = (uint8_t)action_of(&parts, letter);
    if (parts.at > parts.end || parts.step.action == PG_DO_STOP || (parts.locked && parts.step.action != PG_DO_NATIVE))
        return (struct pg_decoded){0};
    while (parts.at < parts.end)
        keep(&parts, *parts.at++);
    return parts.step; /* NOLINT(clang-analyzer-core.StackAddressEscape): this member holds no pointer */
}
