/* A borrowed string, which need not end in a NUL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct pg_str {
    const char *data;
    size_t size;
};

/* The arguments of "%.*s". */
#define PG_STR_ARGS(string) (int)(string).size, (string).size ? (string).data : ""

static inline struct pg_str pg_str_of(const char *string)
{
    return (struct pg_str){string, strlen(string)};
}

static inline struct pg_str pg_str_from(struct pg_str string, size_t offset)
{
    return offset ? (struct pg_str){string.data + offset, string.size - offset} : string;
}

static inline struct pg_str pg_str_until(struct pg_str string, const char *end)
{
    return (struct pg_str){string.data, (size_t)(end - string.data)};
}

static inline bool pg_str_equal(struct pg_str a, struct pg_str b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool pg_str_is(struct pg_str string, const char *other)
{
    return pg_str_equal(string, pg_str_of(other));
}

static inline bool pg_str_starts(struct pg_str string, const char *prefix)
{
    return string.size >= strlen(prefix) && memcmp(string.data, prefix, strlen(prefix)) == 0;
}

/* Removes the prefix if it is there. */
static inline bool pg_str_eat(struct pg_str *string, const char *prefix)
{
    bool found = pg_str_starts(*string, prefix);
    if (found)
        *string = pg_str_from(*string, strlen(prefix));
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

/* The number of hex digits that the string starts with. */
static inline size_t pg_str_hex_digits(struct pg_str string)
{
    size_t count = 0;
    while (count < string.size &&
           (pg_is_digit(string.data[count]) || (unsigned)((string.data[count] | 0x20) - 'a') < 6))
        count++;
    return count;
}

int pg_str_compare(struct pg_str a, struct pg_str b);
uint64_t pg_str_hash(struct pg_str string);

/* NULL when absent. */
const char *pg_str_find(struct pg_str string, const char *needle);
const char *pg_str_find_last(struct pg_str string, char c);

/* The NUL-terminated string at `offset` of a string table; empty if the offset is outside the table. */
struct pg_str pg_str_at(struct pg_str table, uint64_t offset);

struct pg_str pg_str_trim(struct pg_str string);
struct pg_str pg_str_base_name(struct pg_str path);

/* These remove what they recognise from the string, at its front except for the suffix. A number that overflows is not
 * recognised. */
bool pg_str_eat_suffix(struct pg_str *string, const char *suffix);
bool pg_str_eat_decimal(struct pg_str *string, uint64_t *ret);
bool pg_str_eat_hex(struct pg_str *string, uint64_t *ret);
void pg_str_eat_blanks(struct pg_str *string);
void pg_str_eat_byte_order_mark(struct pg_str *string);

/* Removes everything through the first separator, and returns what came before it. */
struct pg_str pg_str_cut(struct pg_str *string, const char *separator);

/* Removes a line, and returns it without its LF or CRLF. */
struct pg_str pg_str_cut_line(struct pg_str *string);

/* Removes and returns the next run of characters that are not blank. */
struct pg_str pg_str_cut_word(struct pg_str *string);

/* Whether the whole string is one number. */
bool pg_str_to_decimal(struct pg_str string, uint64_t *ret);
bool pg_str_to_hex(struct pg_str string, uint64_t *ret);
