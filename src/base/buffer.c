#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

static inline void put_number(pg_buffer *out, uint64_t value, unsigned base)
{
    char digits[20];
    size_t at = sizeof digits;
    do
        digits[--at] = "0123456789abcdef"[value % base];
    while (value /= base);
    pg_vec_append(out, digits + at, sizeof digits - at);
}

void pg_buffer_decimal(pg_buffer *out, uint64_t value)
{
    put_number(out, value, 10);
}

void pg_buffer_hex(pg_buffer *out, uint64_t value)
{
    put_number(out, value, 16);
}

void pg_buffer_spaces(pg_buffer *out, size_t count)
{
    pg_vec_reserve(out, out->count + count);
    memset(out->items + out->count, ' ', count);
    out->count += count;
}

void pg_buffer_location(pg_buffer *out, pg_location location)
{
    pg_buffer_decimal(out, pg_location_line(location));
    if (pg_location_discriminator(location)) {
        pg_vec_push(out, '.');
        pg_buffer_decimal(out, pg_location_discriminator(location));
    }
}

void pg_buffer_printf(pg_buffer *out, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        pg_out_of_memory();
    PG_AUTO_FREE char *owned = text;
    pg_vec_append(out, owned, (size_t)length);
}
