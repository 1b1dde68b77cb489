/* Borrowed text, which need not end in a NUL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct pg_str {
    const char *data;
    size_t size;
};

/* The arguments of "%.*s". */
#define PG_STR_ARGS(text) (int)(text).size, (text).size ? (text).data : ""

static inline struct pg_str pg_str_of(const char *text)
{
    return (struct pg_str){text, strlen(text)};
}

static inline struct pg_str pg_str_from(struct pg_str text, size_t offset)
{
    return offset ? (struct pg_str){text.data + offset, text.size - offset} : text;
}

static inline struct pg_str pg_str_until(struct pg_str text, const char *end)
{
    return (struct pg_str){text.data, (size_t)(end - text.data)};
}

static inline bool pg_str_equal(struct pg_str a, struct pg_str b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool pg_str_is(struct pg_str text, const char *other)
{
    return pg_str_equal(text, pg_str_of(other));
}

static inline bool pg_str_starts(struct pg_str text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

/* Removes the prefix if it is there. */
static inline bool pg_str_eat(struct pg_str *text, const char *prefix)
{
    bool found = pg_str_starts(*text, prefix);
    if (found)
        *text = pg_str_from(*text, strlen(prefix));
    return found;
}

static inline bool pg_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool pg_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

/* The number of hex digits that the text starts with. */
static inline size_t pg_str_hex_digits(struct pg_str text)
{
    size_t count = 0;
    while (count < text.size && (pg_is_digit(text.data[count]) || (unsigned)((text.data[count] | 0x20) - 'a') < 6))
        count++;
    return count;
}

int pg_str_compare(struct pg_str a, struct pg_str b);
uint64_t pg_str_hash(struct pg_str text);

/* NULL when absent. */
const char *pg_str_find(struct pg_str text, const char *needle);
const char *pg_str_find_last(struct pg_str text, char c);

/* The NUL-terminated text at `offset` of a string table; empty when that is outside it. */
struct pg_str pg_str_at(struct pg_str table, uint64_t offset);

struct pg_str pg_str_trim(struct pg_str text);
struct pg_str pg_str_base_name(struct pg_str path);

/* These remove what they recognise from the front of text. A number that overflows is not recognised. */
bool pg_str_eat_suffix(struct pg_str *text, const char *suffix);
bool pg_str_eat_decimal(struct pg_str *text, uint64_t *ret);
bool pg_str_eat_hex(struct pg_str *text, uint64_t *ret);
void pg_str_eat_blanks(struct pg_str *text);
void pg_str_eat_byte_order_mark(struct pg_str *text);

/* Removes everything through the first separator, and returns what came before it. */
struct pg_str pg_str_cut(struct pg_str *text, const char *separator);

/* Removes a line, and returns it without its LF or CRLF. */
struct pg_str pg_str_cut_line(struct pg_str *text);

/* Removes and returns the next run of characters that are not blank. */
struct pg_str pg_str_cut_word(struct pg_str *text);

/* Whether the whole text is one number. */
bool pg_str_to_decimal(struct pg_str text, uint64_t *ret);
bool pg_str_to_hex(struct pg_str text, uint64_t *ret);
