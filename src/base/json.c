#include "base/json.h"

#include <inttypes.h>
#include <math.h>

#include "base/assert.h"
#include "base/quote.h"

static void put_quoted(struct pg_json *json, struct pg_str text)
{
    enum { REPLACEMENT_CHARACTER = 0xfffd };
    pg_vec_push(json->out, '"');
    while (text.size) {
        uint32_t character;
        size_t size = pg_utf8_decode(text, &character);
        if (!size || pg_is_control(character) || character == '"' || character == '\\' ||
            (character == '<' && json->in_html))
            pg_buffer_printf(json->out, "\\u%04x", size ? character : REPLACEMENT_CHARACTER);
        else
            pg_vec_append(json->out, text.data, size);
        text = pg_str_from(text, PG_MAX(size, 1));
    }
    pg_vec_push(json->out, '"');
}

static void put_pending_line_break(struct pg_json *json)
{
    if (json->needs_new_line) {
        pg_vec_push(json->out, '\n');
        pg_buffer_spaces(json->out, json->indent);
    }
    json->needs_new_line = false;
}

/* Writes all that comes between the last value and the next. */
static void begin_value(struct pg_json *json, const char *key)
{
    PG_ASSERT((key != NULL) == (json->object_bits & 1));
    if (json->needs_comma)
        pg_buffer_text(json->out, json->in_html || json->needs_new_line ? "," : ", ");
    json->needs_comma = true;
    put_pending_line_break(json);
    if (key) {
        put_quoted(json, pg_str_of(key));
        pg_buffer_text(json->out, json->in_html ? ":" : ": ");
    }
}

static void begin_container(struct pg_json *json, const char *key, bool is_object)
{
    PG_ASSERT(json->depth < 64);
    begin_value(json, key);
    pg_vec_push(json->out, is_object ? '{' : '[');
    json->depth++;
    json->object_bits = json->object_bits << 1 | is_object;
    json->needs_comma = false;
}

static void end_container(struct pg_json *json, bool is_object)
{
    PG_ASSERT(json->depth && is_object == (json->object_bits & 1));
    put_pending_line_break(json);
    pg_vec_push(json->out, is_object ? '}' : ']');
    json->depth--;
    json->object_bits >>= 1;
    json->needs_comma = true;
    if (!json->depth && !json->in_html)
        pg_vec_push(json->out, '\n');
}

void pg_json_begin_object(struct pg_json *json, const char *key)
{
    begin_container(json, key, true);
}

void pg_json_begin_array(struct pg_json *json, const char *key)
{
    begin_container(json, key, false);
}

void pg_json_end_object(struct pg_json *json)
{
    end_container(json, true);
}

void pg_json_end_array(struct pg_json *json)
{
    end_container(json, false);
}

void pg_json_new_line(struct pg_json *json, unsigned indent)
{
    json->needs_new_line = true;
    json->indent = indent;
}

void pg_json_string(struct pg_json *json, const char *key, struct pg_str value)
{
    begin_value(json, key);
    put_quoted(json, value);
}

void pg_json_text(struct pg_json *json, const char *key, const char *value)
{
    pg_json_string(json, key, pg_str_of(value));
}

void pg_json_bool(struct pg_json *json, const char *key, bool value)
{
    begin_value(json, key);
    pg_buffer_text(json->out, value ? "true" : "false");
}

void pg_json_u64(struct pg_json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    pg_buffer_decimal(json->out, value);
}

void pg_json_i64(struct pg_json *json, const char *key, int64_t value)
{
    begin_value(json, key);
    pg_buffer_printf(json->out, "%" PRId64, value);
}

void pg_json_fixed(struct pg_json *json, const char *key, double value, int decimals)
{
    begin_value(json, key);
    if (isfinite(value))
        pg_buffer_printf(json->out, "%.*f", decimals, value);
    else
        pg_buffer_text(json->out, "null");
}

void pg_json_double(struct pg_json *json, const char *key, double value)
{
    begin_value(json, key);
    if (isfinite(value))
        pg_buffer_printf(json->out, "%.17g", value);
    else
        pg_buffer_text(json->out, "null");
}
