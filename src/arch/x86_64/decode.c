#include "arch/x86_64/decode.h"

#include "base/cursor.h"
#include "base/memory.h"

enum { MAX_SIZE = 15, WINDOW = 32 };

/* What follows each opcode:
 *   .  nothing            m  ModRM               r  ModRM, always a register
 *   b  1 byte             B  ModRM, 1 byte       g  ModRM, and an immediate if it selects TEST
 *   w  2 bytes            W  ModRM, 2 bytes      e  3 bytes
 *   z  2 or 4 bytes       Z  ModRM, 2 or 4       v  2, 4 or 8 bytes
 *   a  an address         p  a prefix            x  invalid, or an escape that is handled apart */
static const char one_byte[] = "mmmmbzxxmmmmbzxx" /* 0 */
                               "mmmmbzxxmmmmbzxx" /* 1 */
                               "mmmmbzpxmmmmbzpx" /* 2 */
                               "mmmmbzpxmmmmbzpx" /* 3 */
                               "pppppppppppppppp" /* 4 */
                               "................" /* 5 */
                               "xxxmppppzZbB...." /* 6 */
                               "bbbbbbbbbbbbbbbb" /* 7 */
                               "BZxBmmmmmmmmmmmm" /* 8 */
                               "..........x....." /* 9 */
                               "aaaa....bz......" /* a */
                               "bbbbbbbbvvvvvvvv" /* b */
                               "BBw.xxBZe.w..bx." /* c */
                               "mmmmxxx.mmmmmmmm" /* d */
                               "bbbbbbbbzzxb...." /* e */
                               "p.pp..gg......mm";

static const char two_byte[] = "mmmmx.....x.xm.B" /* 0 */
                               "mmmmmmmmmmmmmmmm" /* 1 */
                               "rrrrxxxxmmmmmmmm" /* 2 */
                               "......x.xxxxxxxx" /* 3 */
                               "mmmmmmmmmmmmmmmm" /* 4 */
                               "mmmmmmmmmmmmmmmm" /* 5 */
                               "mmmmmmmmmmmmmmmm" /* 6 */
                               "BBBBmmm.mmxxmmmm" /* 7 */
                               "zzzzzzzzzzzzzzzz" /* 8 */
                               "mmmmmmmmmmmmmmmm" /* 9 */
                               "...mBmrr...mBmmm" /* a */
                               "mmmmmmmmmmBmmmmm" /* b */
                               "mmBmBBBm........" /* c */
                               "mmmmmmmmmmmmmmmm" /* d */
                               "mmmmmmmmmmmmmmmm" /* e */
                               "mmmmmmmmmmmmmmmm";

struct opcode_reader {
    const uint8_t *at; /* WINDOW bytes from the instruction's start are readable */
    uint8_t opcode;
    bool narrow, wide, short_address, repeat_not_equal;
    enum pg_flow flow;
};

/* LLVM makes an instruction of a leading LOCK, and of REP where it means lock elision. */
static bool prefix_stands_alone(const uint8_t *code)
{
    if (code[0] != 0xf2 && code[0] != 0xf3)
        return code[0] == 0xf0;
    bool release = code[0] == 0xf3;
    if (release && code[1] == 0x90)
        return false;
    return code[1] == 0xf0 || (code[1] & 0xfe) == 0x86 || (code[1] & 0xf8) == 0x90 ||
           (release && ((code[1] & 0xfe) == 0x88 || (code[1] & 0xfe) == 0xc6));
}

static void read_prefixes(struct opcode_reader *reader)
{
    for (int count = 0; count < MAX_SIZE && one_byte[*reader->at] == 'p'; count++) {
        uint8_t prefix = *reader->at++;
        reader->narrow |= prefix == 0x66;
        reader->short_address |= prefix == 0x67;
        reader->repeat_not_equal |= prefix == 0xf2;
        reader->wide = (prefix & 0xf8) == 0x48; /* REX counts only when it comes last */
    }
}

/* The functions below read up to the opcode and return its letter. */
static char read_two_byte(struct opcode_reader *reader)
{
    uint8_t opcode = reader->opcode = *reader->at++;
    if (opcode == 0x38 || opcode == 0x3a) {
        reader->at++;
        return opcode == 0x38 ? 'm' : 'B';
    }
    if ((opcode & 0xf0) == 0x80)
        reader->flow = PG_FLOW_CONDITIONAL;
    if (opcode == 0x78 && (reader->narrow || reader->repeat_not_equal))
        return 'W'; /* EXTRQ, INSERTQ */
    return two_byte[opcode];
}

static bool is_valid_in_group(uint8_t opcode, uint8_t modrm)
{
    unsigned group = modrm >> 3 & 7;
    if (opcode == 0xff)
        return group != 7 && (modrm < 0xc0 || (group != 3 && group != 5));
    return opcode == 0xfe ? group < 2 : group == 0 || modrm == 0xf8;
}

static inline char read_one_byte(struct opcode_reader *reader)
{
    static const uint8_t flows[256] = {[0x70 ... 0x7f] = PG_FLOW_CONDITIONAL,
                                       [0xe0 ... 0xe3] = PG_FLOW_CONDITIONAL,
                                       [0xc2] = PG_FLOW_RETURN,
                                       [0xc3] = PG_FLOW_RETURN,
                                       [0xca] = PG_FLOW_RETURN,
                                       [0xcb] = PG_FLOW_RETURN,
                                       [0xcf] = PG_FLOW_RETURN,
                                       [0xe8] = PG_FLOW_CALL,
                                       [0xe9] = PG_FLOW_JUMP,
                                       [0xeb] = PG_FLOW_JUMP};
    uint8_t opcode = reader->opcode = *reader->at++, modrm = *reader->at;
    reader->flow = (enum pg_flow)PG_MAX(flows[opcode], PG_FLOW_PLAIN);
    bool valid = !((opcode == 0x8d) & (modrm >= 0xc0));
    if ((opcode & 0xfe) == 0xc6 || opcode >= 0xfe) {
        unsigned group = modrm >> 3 & 7;
        valid = is_valid_in_group(opcode, modrm);
        if (opcode == 0xff && group >= 2 && group <= 5)
            reader->flow = group < 4 ? PG_FLOW_CALL : PG_FLOW_INDIRECT_JUMP;
    }
    if (valid)
        return one_byte[opcode];
    reader->at++;
    return 'x';
}

/* APX's EVEX forms of the integer instructions. */
static char promoted_letter(uint8_t opcode)
{
    switch (opcode) {
    case 0x24:
    case 0x2c:
    case 0x6b:
    case 0x80:
    case 0x83:
    case 0xc0:
    case 0xc1: return 'B';
    case 0x69:
    case 0x81: return 'Z';
    case 0xf6:
    case 0xf7: return 'g';
    default: return 'm';
    }
}

/* VEX, EVEX and XOP: a prefix of `size` bytes that selects an opcode map. */
static char read_mapped(struct opcode_reader *reader, unsigned size, unsigned map)
{
    bool evex = size == 4;
    reader->narrow = map == 4 && (reader->at[2] & 3) == 1;
    reader->wide = map == 4 && reader->at[2] & 0x80;
    uint8_t opcode = reader->opcode = reader->at[size];
    reader->at += size + 1;
    switch (map) {
    case 1:
        if (opcode == 0x77 && !evex)
            return '.';
        return opcode >= 0x70 && opcode != 0xa4 && opcode != 0xac && opcode != 0xba && two_byte[opcode] == 'B' ? 'B'
                                                                                                               : 'm';
    case 2:
    case 5:
    case 6:
    case 9: return 'm';
    case 3:
    case 8: return 'B';
    case 4: return evex ? promoted_letter(opcode) : 'x';
    case 7:
    case 10: return 'Z';
    default: return 'x';
    }
}

static char read_opcode(struct opcode_reader *reader)
{
    if (__builtin_expect(one_byte[*reader->at] != 'x' && *reader->at != 0x8f, 1))
        return read_one_byte(reader);
    uint8_t next = reader->at[1];
    switch (*reader->at) {
    case 0x0f: reader->at++; return read_two_byte(reader);
    case 0x62: return read_mapped(reader, 4, next & 7);
    case 0xc4: return read_mapped(reader, 3, (next & 0x1f) < 8 ? next & 7 : 0);
    case 0xc5: return read_mapped(reader, 2, 1);
    case 0x8f: return next & 0x38 ? read_mapped(reader, 3, (next & 0x1f) < 8 ? 0 : next & 0x1f) : read_one_byte(reader);
    case 0xd5: /* REX2 */
        reader->wide = next & 8;
        reader->at += 2;
        return next & 0x80 ? read_two_byte(reader) : read_one_byte(reader);
    default: return read_one_byte(reader);
    }
}

bool pg_x86_is_whole_opcode(bool is_after_0f, uint8_t byte)
{
    return is_after_0f ? two_byte[byte] != 'x' : one_byte[byte] != 'x' && one_byte[byte] != 'p' && byte != 0x8f;
}

static unsigned modrm_size(const uint8_t *modrm)
{
    unsigned mode = *modrm >> 6, base = *modrm & 7;
    static const uint8_t displacements[] = {0, 1, 4, 0};
    unsigned indexed = (base == 4) & (mode != 3);
    unsigned lacks_base = (mode == 0) & ((modrm[indexed] & 7) == 5);
    return 1 + indexed + displacements[mode] + 4 * lacks_base;
}

/* This uses tables, since the CPU cannot predict a branch on the letter. */
static unsigned operands_size(const struct opcode_reader *reader, char letter)
{
    static const struct {
        uint8_t modrms, bytes, words;
    } forms[128] = {['m'] = {1, 0, 0}, ['B'] = {1, 1, 0}, ['W'] = {1, 2, 0}, ['Z'] = {1, 0, 1}, ['b'] = {0, 1, 0},
                    ['r'] = {0, 1, 0}, ['w'] = {0, 2, 0}, ['e'] = {0, 3, 0}, ['z'] = {0, 0, 1}};
    unsigned word = 4 - 2 * (unsigned)(reader->narrow & !reader->wide), modrm = modrm_size(reader->at);
    switch (letter) {
    case 'g': return modrm + (*reader->at & 0x30 ? 0 : reader->opcode & 1 ? word : 1);
    case 'v': return reader->wide ? 8 : word;
    case 'a': return reader->short_address ? 4 : 8;
    default: return forms[(int)letter].modrms * modrm + forms[(int)letter].bytes + forms[(int)letter].words * word;
    }
}

struct pg_instruction pg_x86_decode(struct pg_str bytes)
{
    uint8_t padded[WINDOW];
    const uint8_t *code = (const uint8_t *)bytes.data;
    if (bytes.size < WINDOW) {
        memset(padded, 0, sizeof padded);
        code = memcpy(padded, code, bytes.size);
    }

    struct opcode_reader reader = {.at = code, .flow = PG_FLOW_PLAIN};
    bool has_rex = (*code & 0xf0) == 0x40;
    if (__builtin_expect(one_byte[code[has_rex]] != 'p', 1)) {
        reader.at += has_rex;
        reader.wide = (*code & 0xf8) == 0x48;
    } else if (prefix_stands_alone(code)) {
        return (struct pg_instruction){1, PG_FLOW_PLAIN};
    } else {
        read_prefixes(&reader);
    }
    char letter = read_opcode(&reader);
    size_t size = (size_t)(reader.at - code) + operands_size(&reader, letter), limit = PG_MIN(bytes.size, MAX_SIZE);
    if (letter == 'x' || letter == 'p' || size > limit)
        return (struct pg_instruction){(uint8_t)(size > bytes.size ? 1 : PG_MIN(size, limit)), PG_FLOW_INVALID};
    return (struct pg_instruction){(uint8_t)size, reader.flow};
}

/* A direct branch ends with its distance, which counts from the instruction's end. */
bool pg_x86_branch_distance(struct pg_str instruction, enum pg_flow flow, int64_t *ret)
{
    enum { TWO_BYTE = 0x0f, INDIRECT = 0xff, REX2 = 0xd5 };
    struct pg_cursor in = pg_cursor_at(instruction, 0);
    uint8_t opcode = pg_cursor_u8(&in);
    while (one_byte[opcode] == 'p')
        opcode = pg_cursor_u8(&in);
    pg_cursor_skip(&in, opcode == TWO_BYTE);
    size_t size = pg_cursor_left(&in);
    bool is_branch = flow == PG_FLOW_CALL || flow == PG_FLOW_JUMP || flow == PG_FLOW_CONDITIONAL;
    if (!is_branch || opcode == INDIRECT || opcode == REX2 || !size || size > sizeof(int32_t))
        return false;
    int64_t sign = INT64_C(1) << (8 * size - 1);
    *ret = (int64_t)instruction.size + (((int64_t)pg_cursor_fixed(&in, size) ^ sign) - sign);
    return true;
}
