#include "base/quote.h"

size_t pg_utf8_decode(struct pg_str text, uint32_t *ret)
{
    static const uint32_t least_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
    uint32_t lead = *ret = (uint8_t)text.data[0];
    if (lead < 0x80)
        return 1;
    size_t size = (size_t)__builtin_clz(~(lead << 24));
    if (size < 2 || size > 4 || size > text.size)
        return 0;
    *ret = lead & 0x7fu >> size;
    for (size_t i = 1; i < size; i++) {
        if ((text.data[i] & 0xc0) != 0x80)
            return 0;
        *ret = *ret << 6 | ((uint8_t)text.data[i] & 0x3fu);
    }
    bool is_surrogate = *ret >= 0xd800 && *ret < 0xe000;
    return *ret >= least_of_size[size] && *ret <= 0x10ffff && !is_surrogate ? size : 0;
}

void pg_buffer_printable(pg_buffer *out, struct pg_str text)
{
    while (text.size) {
        uint32_t character;
        size_t size = pg_utf8_decode(text, &character);
        if (size && !pg_is_control(character)) {
            pg_vec_append(out, text.data, size);
        } else {
            pg_buffer_printf(out, "\\x%02x", (uint8_t)text.data[0]);
            size = 1;
        }
        text = pg_str_from(text, size);
    }
}
