/* What the formats of file.h and partial.h share. */
#pragma once

#include <zlib.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "counters/tally.h"
#include "store/strings.h"

static inline uint32_t pg_store_checksum(struct pg_str bytes)
{
    return (uint32_t)crc32_z(0, (const Bytef *)bytes.data, bytes.size);
}

static inline void pg_store_put_string(pg_buffer *out, const char *string)
{
    pg_buffer_uleb(out, strlen(string));
    pg_buffer_text(out, string);
}

/* The cursor fails if the string is empty or has a NUL. */
static inline struct pg_str pg_store_take_string(struct pg_cursor *in)
{
    struct pg_str string = pg_cursor_take(in, pg_cursor_uleb(in));
    if (!string.size || memchr(string.data, 0, string.size))
        pg_cursor_fail(in);
    return string;
}

static inline void pg_store_put_strings(pg_buffer *out, const pg_sorted_strings *strings)
{
    pg_buffer_uleb(out, strings->count);
    PG_EACH (string, strings)
        pg_store_put_string(out, *string);
}

static inline void pg_store_take_strings(struct pg_cursor *in, pg_sorted_strings *ret)
{
    for (uint64_t left = pg_cursor_uleb(in); left && !in->failed; left--) {
        struct pg_str string = pg_store_take_string(in);
        if (ret->count && pg_str_compare(pg_str_of(pg_vec_last(ret)), string) >= 0)
            pg_cursor_fail(in);
        if (!in->failed)
            pg_sorted_strings_add(ret, string);
    }
}

/* `*from` is that of the key before, or 0. */
static inline void pg_store_put_key(pg_buffer *out, struct pg_tally_key key, uint32_t *from)
{
    pg_buffer_uleb(out, key.from - *from);
    uint32_t distances[] = {key.to - key.from, key.end - key.to};
    for (size_t i = 0; i < PG_LENGTH(distances); i++)
        pg_buffer_uleb(out, distances[i] << 1 ^ -(distances[i] >> 31));
    *from = key.from;
}

static inline uint32_t pg_store_take_distance(struct pg_cursor *in)
{
    uint32_t code = (uint32_t)pg_cursor_uleb(in);
    return code >> 1 ^ -(code & 1);
}

static inline struct pg_tally_key pg_store_take_key(struct pg_cursor *in, uint32_t *from)
{
    struct pg_tally_key key = {.from = *from += (uint32_t)pg_cursor_uleb(in)};
    key.to = key.from + pg_store_take_distance(in);
    key.end = key.to + pg_store_take_distance(in);
    return key;
}
