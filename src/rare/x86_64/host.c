#include "rare/host.h"

#include <Zydis/Zydis.h>

extern const unsigned char pg_rare_inside[];
extern const unsigned long pg_rare_inside_size;

enum { MODRM_PUSH = 6 << 3, MODRM_OPERATION = 7 << 3, STACK_POINTER_NUMBER = 4, RIP_RELATIVE_RM = 5 };

struct pg_str pg_rare_host_object(void)
{
    return (struct pg_str){(const char *)pg_rare_inside, pg_rare_inside_size};
}

static bool decode(struct pg_str bytes, ZydisDecodedInstruction *ret)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes.data, bytes.size, ret));
}

static bool is_rip_relative(const ZydisDecodedInstruction *instruction)
{
    return instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM && instruction->raw.modrm.mod == 0 &&
           instruction->raw.modrm.rm == RIP_RELATIVE_RM && instruction->raw.disp.size;
}

static enum pg_flow flow_of(const ZydisDecodedInstruction *instruction)
{
    bool is_direct = instruction->raw.imm[0].is_relative;
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_CALL: return PG_FLOW_CALL;
    case ZYDIS_MNEMONIC_JMP: return is_direct ? PG_FLOW_JUMP : PG_FLOW_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_RET: return PG_FLOW_RETURN;
    default: return is_direct ? PG_FLOW_CONDITIONAL : PG_FLOW_PLAIN;
    }
}

static bool is_plain_conditional_jump(const ZydisDecodedInstruction *instruction)
{
    return (instruction->opcode & 0xf0) == (instruction->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 0x70 : 0x80);
}

static bool is_pinned(const ZydisDecodedInstruction *instruction, enum pg_flow flow)
{
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSRET:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_CET:
    case ZYDIS_CATEGORY_IO: return true;
    default: break;
    }
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT: return true;
    default: break;
    }

    /* An indirect branch's operand is pushed, and these prefixes would mean something else there. */
    bool has_odd_prefix = false;
    for (size_t i = 0;
         flow != PG_FLOW_PLAIN && !instruction->raw.imm[0].is_relative && i < instruction->raw.prefix_count; i++)
        has_odd_prefix |= instruction->raw.prefixes[i].value == 0x66 || instruction->raw.prefixes[i].value == 0xf2;
    return has_odd_prefix || instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
           (flow == PG_FLOW_CONDITIONAL && !is_plain_conditional_jump(instruction)) ||
           (is_rip_relative(instruction) && instruction->address_width != 64);
}

struct pg_rare_instruction pg_rare_host_decode(struct pg_str bytes)
{
    ZydisDecodedInstruction instruction;
    if (!decode(bytes, &instruction))
        return (struct pg_rare_instruction){.size = 1};
    enum pg_flow flow = flow_of(&instruction);
    struct pg_rare_instruction ret = {.flow = flow,
                                      .size = instruction.length,
                                      .is_padding = instruction.mnemonic == ZYDIS_MNEMONIC_NOP ||
                                                    instruction.mnemonic == ZYDIS_MNEMONIC_INT3,
                                      .is_pinned = is_pinned(&instruction, flow),
                                      .has_target = instruction.raw.imm[0].is_relative,
                                      .has_address = is_rip_relative(&instruction)};
    ret.distance = instruction.length + (ret.has_target ? instruction.raw.imm[0].value.s : instruction.raw.disp.value);
    if (!ret.has_target && instruction.raw.imm[0].size >= 32)
        ret.constant = instruction.raw.imm[0].value.u;
    else if (!ret.has_address && instruction.raw.disp.size >= 32)
        ret.constant = (uint64_t)instruction.raw.disp.value;
    return ret;
}

#define PUT_CODE(copies, ...)                                                                                          \
    pg_vec_append(&(copies)->bytes, ((const uint8_t[]){__VA_ARGS__}), sizeof((const uint8_t[]){__VA_ARGS__}))

static void put_32(struct pg_rare_copies *copies, int64_t value)
{
    uint32_t low = (uint32_t)value;
    pg_vec_append(&copies->bytes, &low, sizeof low);
}

/* Ends an instruction with the distance to an offset in the copies, which may be negative. */
static void put_own_distance(struct pg_rare_copies *copies, int64_t offset)
{
    put_32(copies, offset - (int64_t)(copies->bytes.count + sizeof(uint32_t)));
}

/* Ends an instruction with the distance to a place in the binary. */
static void put_distance_to_binary(struct pg_rare_copies *copies, int64_t pc)
{
    pg_vec_push(&copies->fixups, (uint32_t)copies->bytes.count);
    put_own_distance(copies, pc);
}

/* Ends a short jump whose target comes later, and returns what `land` needs. */
static size_t leap(struct pg_rare_copies *copies, uint8_t opcode)
{
    PUT_CODE(copies, opcode, 0);
    return copies->bytes.count;
}

static void land(struct pg_rare_copies *copies, size_t after_jump)
{
    copies->bytes.items[after_jump - 1] = (char)(copies->bytes.count - after_jump);
}

/* The copies start with the routine that notes an indirect branch. Its caller pushes the target and then the high half
 * of the key, and the routine pops only the latter. A free entry of the table is claimed with one compare-and-swap, so
 * threads, processes and signal handlers never wait for each other. */
void pg_rare_host_begin(struct pg_rare_copies *copies, uint32_t text_size)
{
    enum { JAE = 0x73, JE = 0x74, JNE = 0x75, JMP = 0xeb };
    PUT_CODE(copies, 0x9c, 0x50, 0x51, 0x52, 0x56); /* pushf; push %rax, %rcx, %rdx and %rsi */
    PUT_CODE(copies, 0x48, 0x8d, 0x05);             /* lea PC_0(%rip), %rax */
    put_distance_to_binary(copies, 0);
    PUT_CODE(copies, 0x48, 0x8b, 0x54, 0x24, 56); /* mov 56(%rsp), %rdx */
    PUT_CODE(copies, 0x48, 0x29, 0xc2);           /* sub %rax, %rdx */
    PUT_CODE(copies, 0xb8);                       /* mov $text_size, %eax */
    put_32(copies, text_size);
    PUT_CODE(copies, 0x48, 0x39, 0xc2); /* cmp %rax, %rdx */
    size_t if_outside = leap(copies, JAE);
    PUT_CODE(copies, 0x48, 0x8b, 0x44, 0x24, 48); /* mov 48(%rsp), %rax */
    PUT_CODE(copies, 0x48, 0xc1, 0xe0, 32);       /* shl $32, %rax */
    PUT_CODE(copies, 0x48, 0x09, 0xc2);           /* or %rax, %rdx, which is now the key */
    PUT_CODE(copies, 0x48, 0xb9);                 /* mov $MULTIPLIER, %rcx */
    pg_buffer_u64(&copies->bytes, UINT64_C(0x9e3779b97f4a7c15));
    PUT_CODE(copies, 0x48, 0x0f, 0xaf, 0xca);                    /* imul %rdx, %rcx */
    PUT_CODE(copies, 0x48, 0xc1, 0xe9, 64 - PG_RARE_TABLE_BITS); /* shr, %rcx */
    PUT_CODE(copies, 0x48, 0xc1, 0xe1, 4);                       /* shl $4, %rcx */
    PUT_CODE(copies, 0x48, 0x8d, 0x35);                          /* lea TABLE(%rip), %rsi */
    put_own_distance(copies, -(int64_t)PG_RARE_TABLE_SIZE);
    PUT_CODE(copies, 0x48, 0x01, 0xf1); /* add %rsi, %rcx, which is now the first entry to try */
    PUT_CODE(copies, 0xbe);             /* mov $PROBES, %esi */
    put_32(copies, PG_RARE_TABLE_PROBES);

    size_t search = copies->bytes.count;
    PUT_CODE(copies, 0x48, 0x39, 0x11); /* cmp %rdx, (%rcx) */
    size_t if_found = leap(copies, JE);
    PUT_CODE(copies, 0x31, 0xc0, 0xf0, 0x48, 0x0f, 0xb1, 0x11); /* xor %eax, %eax; lock cmpxchg %rdx, (%rcx) */
    size_t if_claimed = leap(copies, JE);
    PUT_CODE(copies, 0x48, 0x39, 0xc2); /* cmp %rax, %rdx */
    size_t if_claimed_by_another = leap(copies, JE);
    PUT_CODE(copies, 0x48, 0x83, 0xc1, 16, 0xff, 0xce); /* add $16, %rcx; dec %esi */
    size_t after_loop = leap(copies, JNE);
    copies->bytes.items[after_loop - 1] = (char)(search - after_loop);
    size_t if_full = leap(copies, JMP);

    land(copies, if_found);
    land(copies, if_claimed);
    land(copies, if_claimed_by_another);
    PUT_CODE(copies, 0xf0, 0x48, 0xff, 0x41, 8); /* lock incq 8(%rcx) */
    land(copies, if_outside);
    land(copies, if_full);
    PUT_CODE(copies, 0x5e, 0x5a, 0x59, 0x58, 0x9d, 0xc2, 8, 0); /* pop all four; popf; ret $8 */
}

/* A function may keep data in the 128 bytes below the stack pointer. */
static void skip_red_zone(struct pg_rare_copies *copies)
{
    PUT_CODE(copies, 0x48, 0x8d, 0x64, 0x24, 0x80); /* lea -128(%rsp), %rsp */
}

static void return_over_red_zone(struct pg_rare_copies *copies, uint32_t pushed)
{
    PUT_CODE(copies, 0x48, 0x8d, 0xa4, 0x24); /* lea 128+pushed(%rsp), %rsp */
    put_32(copies, 128 + pushed);
}

void pg_rare_host_count(struct pg_rare_copies *copies, uint32_t counter)
{
    skip_red_zone(copies);
    PUT_CODE(copies, 0x9c, 0xf0, 0x48, 0xff, 0x05); /* pushf; lock incq COUNTER(%rip) */
    put_own_distance(copies, (int64_t)(counter * sizeof(uint64_t)) - (int64_t)copies->counts_size);
    PUT_CODE(copies, 0x9d); /* popf */
    return_over_red_zone(copies, 0);
}

static void put_jump(struct pg_rare_copies *copies, int64_t pc)
{
    PUT_CODE(copies, 0xe9);
    put_distance_to_binary(copies, pc);
}

void pg_rare_host_jump(struct pg_rare_copies *copies, uint32_t pc)
{
    put_jump(copies, pc);
}

static void put_moved(struct pg_rare_copies *copies, struct pg_str bytes, const ZydisDecodedInstruction *instruction,
                      uint32_t pc)
{
    size_t start = copies->bytes.count;
    pg_buffer_put(&copies->bytes, bytes);
    if (!is_rip_relative(instruction))
        return;
    uint32_t field = (uint32_t)start + instruction->raw.disp.offset;
    uint32_t distance = (uint32_t)(instruction->raw.disp.value + pc - (int64_t)start);
    memcpy(copies->bytes.items + field, &distance, sizeof distance);
    pg_vec_push(&copies->fixups, field);
}

/* Leaves the target of an indirect branch on the stack. */
static void push_and_note_target(struct pg_rare_copies *copies, struct pg_str bytes,
                                 const ZydisDecodedInstruction *instruction, uint32_t pc, uint32_t block)
{
    size_t modrm = copies->bytes.count + instruction->raw.modrm.offset;
    put_moved(copies, bytes, instruction, pc);
    copies->bytes.items[modrm] = (char)((copies->bytes.items[modrm] & ~MODRM_OPERATION) | MODRM_PUSH);
    PUT_CODE(copies, 0x68); /* push $block+1 */
    put_32(copies, block + 1);
    PUT_CODE(copies, 0xe8); /* call the routine at the start */
    put_own_distance(copies, 0);
}

static void store_return_address(struct pg_rare_copies *copies, uint32_t pc, uint8_t stack_offset)
{
    PUT_CODE(copies, 0x50, 0x48, 0x8d, 0x05); /* push %rax; lea PC(%rip), %rax */
    put_distance_to_binary(copies, pc);
    PUT_CODE(copies, 0x48, 0x89, 0x44, 0x24, (uint8_t)(stack_offset + 8), 0x58); /* mov %rax, OFFSET(%rsp); pop %rax */
}

static bool uses_stack_pointer(const ZydisDecodedInstruction *instruction)
{
    uint8_t base =
        instruction->attributes & ZYDIS_ATTRIB_HAS_SIB ? instruction->raw.sib.base : instruction->raw.modrm.rm;
    return base == STACK_POINTER_NUMBER && !instruction->raw.rex.B;
}

void pg_rare_host_copy(struct pg_rare_copies *copies, struct pg_str bytes, uint32_t pc, uint32_t block)
{
    ZydisDecodedInstruction instruction;
    if (!decode(bytes, &instruction))
        abort();
    uint32_t next = pc + instruction.length;
    int64_t target = next + instruction.raw.imm[0].value.s;
    enum pg_flow flow = flow_of(&instruction);
    if (flow == PG_FLOW_CONDITIONAL) {
        PUT_CODE(copies, 0x0f, (uint8_t)(0x80 | (instruction.opcode & 0xf)));
        put_distance_to_binary(copies, target);
    } else if (flow == PG_FLOW_JUMP) {
        put_jump(copies, target);
    } else if (flow == PG_FLOW_CALL && instruction.raw.imm[0].is_relative) {
        PUT_CODE(copies, 0x50); /* push %rax, to make room */
        store_return_address(copies, next, 0);
        put_jump(copies, target);
    } else if (flow == PG_FLOW_CALL) {
        push_and_note_target(copies, bytes, &instruction, pc, block);
        PUT_CODE(copies, 0xff, 0x34, 0x24); /* push (%rsp) */
        store_return_address(copies, next, 8);
        PUT_CODE(copies, 0xc3); /* ret, to the target */
    } else {
        if (flow == PG_FLOW_INDIRECT_JUMP && !uses_stack_pointer(&instruction)) {
            skip_red_zone(copies);
            push_and_note_target(copies, bytes, &instruction, pc, block);
            return_over_red_zone(copies, 8);
        }
        put_moved(copies, bytes, &instruction, pc);
    }
}
