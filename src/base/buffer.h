/* Bytes being assembled in memory. */
#pragma once

#include "base/location.h"
#include "base/vec.h"

typedef PG_VEC(char) pg_buffer;

static inline struct pg_str pg_buffer_str(const pg_buffer *out)
{
    return (struct pg_str){out->items, out->count};
}

static inline void pg_buffer_put(pg_buffer *out, struct pg_str bytes)
{
    pg_vec_append(out, bytes.data, bytes.size);
}

static inline void pg_buffer_text(pg_buffer *out, const char *text)
{
    pg_buffer_put(out, pg_str_of(text));
}

static inline void pg_buffer_u64(pg_buffer *out, uint64_t value)
{
    pg_vec_append(out, &value, sizeof value);
}

static inline void pg_buffer_uleb(pg_buffer *out, uint64_t value)
{
    pg_vec_reserve(out, out->count + 10);
    char *at = out->items + out->count;
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    out->count = (size_t)(at - out->items);
}

void pg_buffer_decimal(pg_buffer *out, uint64_t value);
void pg_buffer_hex(pg_buffer *out, uint64_t value);
void pg_buffer_spaces(pg_buffer *out, size_t count);
void pg_buffer_location(pg_buffer *out, pg_location location);
__attribute__((format(printf, 2, 3))) void pg_buffer_printf(pg_buffer *out, const char *format, ...);
