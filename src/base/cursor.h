/* Bounds-checked reading of little-endian data. Reading past the end yields zeros and sets `failed`, which stays
 * set. */
#pragma once

#include "base/str.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "profgen needs a little-endian host");

struct pg_cursor {
    const char *start, *at, *end;
    bool failed;
};

static inline void pg_cursor_fail(struct pg_cursor *in)
{
    in->at = in->end;
    in->failed = true;
}

static inline size_t pg_cursor_left(const struct pg_cursor *in)
{
    return (size_t)(in->end - in->at);
}

static inline size_t pg_cursor_offset(const struct pg_cursor *in)
{
    return (size_t)(in->at - in->start);
}

static inline void pg_cursor_skip(struct pg_cursor *in, uint64_t size)
{
    if (__builtin_expect(size > pg_cursor_left(in), 0))
        pg_cursor_fail(in);
    else
        in->at += size;
}

static inline struct pg_cursor pg_cursor_at(struct pg_str bytes, uint64_t offset)
{
    const char *start = bytes.data ? bytes.data : "";
    struct pg_cursor in = {start, start, start + bytes.size, false};
    pg_cursor_skip(&in, offset);
    return in;
}

static inline struct pg_str pg_cursor_take(struct pg_cursor *in, uint64_t size)
{
    const char *at = in->at;
    pg_cursor_skip(in, size);
    return (struct pg_str){at, in->failed ? 0 : size};
}

/* An unsigned number of up to 8 bytes. */
static inline uint64_t pg_cursor_fixed(struct pg_cursor *in, size_t size)
{
    uint64_t value = 0;
    if (__builtin_expect(pg_cursor_left(in) >= sizeof value, 1)) {
        memcpy(&value, in->at, sizeof value);
        in->at += size;
        return size < sizeof value ? value & ((UINT64_C(1) << 8 * size) - 1) : value;
    }
    struct pg_str bytes = pg_cursor_take(in, size);
    for (size_t i = bytes.size; i--;)
        value = value << 8 | (uint8_t)bytes.data[i];
    return value;
}

static inline uint8_t pg_cursor_u8(struct pg_cursor *in)
{
    if (__builtin_expect(in->at < in->end, 1))
        return (uint8_t)*in->at++;
    in->failed = true;
    return 0;
}

static inline uint16_t pg_cursor_u16(struct pg_cursor *in)
{
    return (uint16_t)pg_cursor_fixed(in, 2);
}

static inline uint32_t pg_cursor_u32(struct pg_cursor *in)
{
    return (uint32_t)pg_cursor_fixed(in, 4);
}

static inline uint64_t pg_cursor_u64(struct pg_cursor *in)
{
    return pg_cursor_fixed(in, 8);
}

static inline uint64_t pg_cursor_leb(struct pg_cursor *in, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 70; shift += 7) {
        uint8_t byte = pg_cursor_u8(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return is_signed && byte & 0x40 && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
    }
    pg_cursor_fail(in);
    return 0;
}

static inline uint64_t pg_cursor_uleb(struct pg_cursor *in)
{
    return pg_cursor_leb(in, false);
}

/* In two's complement, so that adding it wraps without overflow. */
static inline uint64_t pg_cursor_sleb(struct pg_cursor *in)
{
    return pg_cursor_leb(in, true);
}

/* A string up to a NUL, which is consumed. */
static inline struct pg_str pg_cursor_string(struct pg_cursor *in)
{
    struct pg_str text = {in->at, strnlen(in->at, pg_cursor_left(in))};
    pg_cursor_skip(in, text.size + 1);
    return text;
}
