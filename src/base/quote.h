/* Writing untrusted text so that it stays text. */
#pragma once

#include "base/buffer.h"

/* Decodes the first character of a text that is not empty. Returns its size, or 0 if it is not valid UTF-8. */
size_t pg_utf8_decode(struct pg_str text, uint32_t *ret);

static inline bool pg_is_control(uint32_t character)
{
    return character < ' ' || (character >= 0x7f && character < 0xa0);
}

/* For a terminal: control characters, and bytes that are not UTF-8, become \xNN. */
void pg_buffer_printable(pg_buffer *out, struct pg_str text);
