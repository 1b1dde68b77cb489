#include "arch/x86_64/known_forms.h"

#include <stdatomic.h>

#include "arch/x86_64/decode.h"

enum { LONGEST = 15, TWO_BYTE = 0x0f, NO_BASE = 5, DISPLACEMENT_SIZE = 4 };

/* A form is REX.W, whether the opcode has two bytes, its last byte, and the byte after that. Its entry is the size and
 * the flow. It has no size if it is not known yet, or if the form does not tell. Threads that race store the same. */
enum { FLOW_SHIFT = 4, HAS_BASE_FIELD = 0x80, UNTOLD = HAS_BASE_FIELD };
static _Atomic(uint8_t) entries[4 << 16];

static uint8_t learn(size_t form)
{
    uint8_t code[2 * LONGEST] = {0}, *at = code;
    *at++ = form >> 17 ? 0x48 : 0x40;
    if (form >> 16 & 1)
        *at++ = TWO_BYTE;
    *at++ = (uint8_t)(form >> 8);
    *at++ = (uint8_t)form;
    struct pg_str bytes = {(const char *)code, sizeof code};
    struct pg_instruction plain = pg_x86_decode(bytes);
    if (!plain.flow || !pg_x86_is_whole_opcode(form >> 16 & 1, (uint8_t)(form >> 8)))
        return UNTOLD;
    *at = NO_BASE;
    unsigned flag = pg_x86_decode(bytes).size == plain.size + DISPLACEMENT_SIZE ? HAS_BASE_FIELD : 0;
    return (uint8_t)(flag | plain.flow << FLOW_SHIFT | (plain.size - 1U));
}

struct pg_instruction pg_x86_decode_remembering(struct pg_str bytes)
{
    if (bytes.size < LONGEST)
        return pg_x86_decode(bytes);
    const uint8_t *code = (const uint8_t *)bytes.data;
    size_t has_rex = (code[0] & 0xf0) == 0x40, is_two_byte = code[has_rex] == TWO_BYTE;
    const uint8_t *opcode = code + has_rex + is_two_byte;
    size_t form = (size_t)((code[0] & 0xf8) == 0x48) << 17 | is_two_byte << 16 | (size_t)opcode[0] << 8 | opcode[1];
    uint8_t entry = atomic_load_explicit(&entries[form], memory_order_relaxed);
    if (__builtin_expect(!(entry & LONGEST), 0)) {
        if (!entry)
            atomic_store_explicit(&entries[form], learn(form), memory_order_relaxed);
        return pg_x86_decode(bytes);
    }
    unsigned displacement = (opcode[2] & 7) == NO_BASE ? DISPLACEMENT_SIZE : 0;
    return (struct pg_instruction){(uint8_t)((entry & LONGEST) + has_rex + (displacement & -(unsigned)(entry >> 7))),
                                   (enum pg_flow)(entry >> FLOW_SHIFT & 7)};
}
