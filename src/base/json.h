/* The JSON writer. It appends to a buffer, and takes care of commas, quotes and escapes.
 *
 *     struct pg_json json = {.out = &buffer};
 *     pg_json_begin_object(&json, NULL);
 *     pg_json_u64(&json, "samples", 7);
 *     pg_json_begin_array(&json, "names");
 *     pg_json_text(&json, NULL, "main");
 *     pg_json_end_array(&json);
 *     pg_json_end_object(&json);               gives {"samples": 7, "names": ["main"]}
 *
 * Every value takes a key. It is the member's name inside an object, and must be NULL anywhere else. */
#pragma once

#include "base/buffer.h"

/* Set `out`, and perhaps `in_html`, and leave the rest zero. There is nothing to release. */
struct pg_json {
    pg_buffer *out;

    /* For a script element of a page. No blanks are written, and "<" is escaped, so that no string can end the element
     * or start a comment in it. */
    bool in_html;

    unsigned depth;       /* the number of open objects and arrays, at most 64 */
    uint64_t object_bits; /* a bit for each of them, set for an object; the innermost has the lowest */
    bool needs_comma, needs_new_line;
    unsigned indent;
};

void pg_json_begin_object(struct pg_json *json, const char *key);
void pg_json_begin_array(struct pg_json *json, const char *key);

/* Ending the outermost object or array also ends the line, except in HTML. */
void pg_json_end_object(struct pg_json *json);
void pg_json_end_array(struct pg_json *json);

/* Puts the next value or closing bracket on a new line, after `indent` spaces. */
void pg_json_new_line(struct pg_json *json, unsigned indent);

/* Any bytes are accepted. Those that are not UTF-8 become U+FFFD. */
void pg_json_string(struct pg_json *json, const char *key, struct pg_str value);
void pg_json_text(struct pg_json *json, const char *key, const char *value);

void pg_json_bool(struct pg_json *json, const char *key, bool value);
void pg_json_u64(struct pg_json *json, const char *key, uint64_t value);
void pg_json_i64(struct pg_json *json, const char *key, int64_t value);

/* pg_json_fixed rounds to a number of decimal places. pg_json_double writes enough digits to read the same double back.
 * Both write null for an infinity or a NaN, which JSON cannot express. */
void pg_json_fixed(struct pg_json *json, const char *key, double value, int decimals);
void pg_json_double(struct pg_json *json, const char *key, double value);
