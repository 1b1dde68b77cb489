/* Writing DWARF by hand. */
#pragma once

#include <dwarf.h>

#include "base/buffer.h"

#define PUT(out, ...)                                                                                                  \
    pg_buffer_put(out, (struct pg_str){(const char *)(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})

/* Leaves room for four bytes that set_u32 fills later, and returns their offset. */
static inline size_t reserve_u32(pg_buffer *out)
{
    PUT(out, 0, 0, 0, 0);
    return out->count - 4;
}

static inline void set_u32(pg_buffer *out, size_t offset, size_t value)
{
    memcpy(out->items + offset, &value, 4);
}

/* Fills a reserved length with the number of bytes after it. */
static inline void end_length(pg_buffer *out, size_t offset)
{
    set_u32(out, offset, out->count - offset - 4);
}
