/* Writing untrusted text so that it stays text. */
#pragma once

#include "base/buffer.h"

/* For a terminal: control characters, and bytes that are not UTF-8, become \xNN. */
void pg_buffer_printable(pg_buffer *out, struct pg_str text);

/* A JSON string with its quotes. Bytes that are not UTF-8 become U+FFFD. */
void pg_buffer_json(pg_buffer *out, struct pg_str text);
