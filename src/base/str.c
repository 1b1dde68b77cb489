#include "base/str.h"

#include "base/memory.h"

int pg_str_compare(struct pg_str a, struct pg_str b)
{
    int order = a.size && b.size ? memcmp(a.data, b.data, PG_MIN(a.size, b.size)) : 0;
    return order ? order : PG_COMPARE(a.size, b.size);
}

static uint64_t mix(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xc2b2ae3d27d4eb4f);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t pg_str_hash(struct pg_str string)
{
    uint64_t hash = string.size, words[2] = {0};
    if (string.size < sizeof words) {
        if (string.size)
            memcpy(words, string.data, string.size);
        return mix(words[0], words[1] ^ hash << 56);
    }
    for (size_t at = 0; at < string.size; at += sizeof words) {
        memcpy(words, string.data + PG_MIN(at, string.size - sizeof words), sizeof words);
        hash = mix(words[0], words[1] ^ hash);
    }
    return hash;
}

const char *pg_str_find(struct pg_str string, const char *needle)
{
    if (!string.size)
        return NULL;

    /* Sanitizers check all of memmem's string, even after a match, which makes cutting a file into lines quadratic.
     * memchr is also much quicker where the first byte is rare. */
    size_t size = strlen(needle);
    const char *first = size ? memchr(string.data, *needle, string.size) : string.data;
    return !first || size == 1 ? first : memmem(first, (size_t)(string.data + string.size - first), needle, size);
}

const char *pg_str_find_last(struct pg_str string, char c)
{
    return string.size ? memrchr(string.data, c, string.size) : NULL;
}

struct pg_str pg_str_at(struct pg_str table, uint64_t offset)
{
    if (offset >= table.size)
        return (struct pg_str){"", 0};
    return (struct pg_str){table.data + offset, strnlen(table.data + offset, table.size - offset)};
}

void pg_str_eat_blanks(struct pg_str *string)
{
    while (string->size && pg_is_blank(string->data[0]))
        *string = pg_str_from(*string, 1);
}

void pg_str_eat_byte_order_mark(struct pg_str *string)
{
    pg_str_eat(string, "\xef\xbb\xbf");
}

struct pg_str pg_str_trim(struct pg_str string)
{
    pg_str_eat_blanks(&string);
    while (string.size && pg_is_blank(string.data[string.size - 1]))
        string.size--;
    return string;
}

struct pg_str pg_str_base_name(struct pg_str path)
{
    const char *slash = pg_str_find_last(path, '/');
    return slash ? pg_str_from(path, (size_t)(slash + 1 - path.data)) : path;
}

bool pg_str_eat_suffix(struct pg_str *string, const char *suffix)
{
    size_t size = strlen(suffix);
    bool found = string->size >= size && pg_str_is(pg_str_from(*string, string->size - size), suffix);
    string->size -= found ? size : 0;
    return found;
}

bool pg_str_eat_decimal(struct pg_str *string, uint64_t *ret)
{
    uint64_t value = 0;
    size_t at = 0;
    for (; at < string->size && pg_is_digit(string->data[at]); at++)
        if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, string->data[at] - '0', &value))
            return false;
    *string = pg_str_from(*string, at);
    *ret = value;
    return at > 0;
}

bool pg_str_eat_hex(struct pg_str *string, uint64_t *ret)
{
    uint64_t value = 0;
    size_t at = 0;
    for (; at < string->size; at++) {
        unsigned digit = (unsigned char)string->data[at] - (unsigned)'0';
        unsigned letter = ((unsigned char)string->data[at] | 0x20U) - 'a';
        if (digit > 9 && letter > 5)
            break;
        if (value >> 60)
            return false;
        value = value << 4 | (digit <= 9 ? digit : letter + 10);
    }
    *string = pg_str_from(*string, at);
    *ret = value;
    return at > 0;
}

struct pg_str pg_str_cut(struct pg_str *string, const char *separator)
{
    const char *found = pg_str_find(*string, separator);
    struct pg_str before = found ? pg_str_until(*string, found) : *string;
    *string = pg_str_from(*string, before.size + (found ? strlen(separator) : 0));
    return before;
}

struct pg_str pg_str_cut_line(struct pg_str *string)
{
    struct pg_str line = pg_str_cut(string, "\n");
    if (line.size && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

struct pg_str pg_str_cut_word(struct pg_str *string)
{
    pg_str_eat_blanks(string);
    struct pg_str word = {string->data, 0};
    while (word.size < string->size && !pg_is_blank(word.data[word.size]))
        word.size++;
    *string = pg_str_from(*string, word.size);
    return word;
}

bool pg_str_to_decimal(struct pg_str string, uint64_t *ret)
{
    return pg_str_eat_decimal(&string, ret) && !string.size;
}

bool pg_str_to_hex(struct pg_str string, uint64_t *ret)
{
    return pg_str_eat_hex(&string, ret) && !string.size;
}
