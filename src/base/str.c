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

uint64_t pg_str_hash(struct pg_str text)
{
    uint64_t hash = text.size, words[2] = {0};
    if (text.size < sizeof words) {
        if (text.size)
            memcpy(words, text.data, text.size);
        return mix(words[0], words[1] ^ hash << 56);
    }
    for (size_t at = 0; at < text.size; at += sizeof words) {
        memcpy(words, text.data + PG_MIN(at, text.size - sizeof words), sizeof words);
        hash = mix(words[0], words[1] ^ hash);
    }
    return hash;
}

const char *pg_str_find(struct pg_str text, const char *needle)
{
    if (!text.size)
        return NULL;

    /* Sanitizers check all of memmem's text, even after a match, which makes cutting a file into lines quadratic. */
    size_t size = strlen(needle);
    return size == 1 ? memchr(text.data, *needle, text.size) : memmem(text.data, text.size, needle, size);
}

const char *pg_str_find_last(struct pg_str text, char c)
{
    return text.size ? memrchr(text.data, c, text.size) : NULL;
}

struct pg_str pg_str_at(struct pg_str table, uint64_t offset)
{
    if (offset >= table.size)
        return (struct pg_str){"", 0};
    return (struct pg_str){table.data + offset, strnlen(table.data + offset, table.size - offset)};
}

void pg_str_eat_blanks(struct pg_str *text)
{
    while (text->size && pg_is_blank(text->data[0]))
        *text = pg_str_from(*text, 1);
}

void pg_str_eat_byte_order_mark(struct pg_str *text)
{
    pg_str_eat(text, "\xef\xbb\xbf");
}

struct pg_str pg_str_trim(struct pg_str text)
{
    pg_str_eat_blanks(&text);
    while (text.size && pg_is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

struct pg_str pg_str_base_name(struct pg_str path)
{
    const char *slash = pg_str_find_last(path, '/');
    return slash ? pg_str_from(path, (size_t)(slash + 1 - path.data)) : path;
}

bool pg_str_eat_suffix(struct pg_str *text, const char *suffix)
{
    size_t size = strlen(suffix);
    bool found = text->size >= size && pg_str_is(pg_str_from(*text, text->size - size), suffix);
    text->size -= found ? size : 0;
    return found;
}

bool pg_str_eat_decimal(struct pg_str *text, uint64_t *ret)
{
    uint64_t value = 0;
    size_t at = 0;
    for (; at < text->size && pg_is_digit(text->data[at]); at++)
        if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, text->data[at] - '0', &value))
            return false;
    *text = pg_str_from(*text, at);
    *ret = value;
    return at > 0;
}

bool pg_str_eat_hex(struct pg_str *text, uint64_t *ret)
{
    uint64_t value = 0;
    size_t at = 0;
    for (; at < text->size; at++) {
        unsigned digit = (unsigned char)text->data[at] - (unsigned)'0';
        unsigned letter = ((unsigned char)text->data[at] | 0x20U) - 'a';
        if (digit > 9 && letter > 5)
            break;
        if (value >> 60)
            return false;
        value = value << 4 | (digit <= 9 ? digit : letter + 10);
    }
    *text = pg_str_from(*text, at);
    *ret = value;
    return at > 0;
}

struct pg_str pg_str_cut(struct pg_str *text, const char *separator)
{
    const char *found = pg_str_find(*text, separator);
    struct pg_str before = found ? pg_str_until(*text, found) : *text;
    *text = pg_str_from(*text, before.size + (found ? strlen(separator) : 0));
    return before;
}

struct pg_str pg_str_cut_line(struct pg_str *text)
{
    struct pg_str line = pg_str_cut(text, "\n");
    if (line.size && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

struct pg_str pg_str_cut_word(struct pg_str *text)
{
    pg_str_eat_blanks(text);
    struct pg_str word = {text->data, 0};
    while (word.size < text->size && !pg_is_blank(word.data[word.size]))
        word.size++;
    *text = pg_str_from(*text, word.size);
    return word;
}

bool pg_str_to_decimal(struct pg_str text, uint64_t *ret)
{
    return pg_str_eat_decimal(&text, ret) && !text.size;
}

bool pg_str_to_hex(struct pg_str text, uint64_t *ret)
{
    return pg_str_eat_hex(&text, ret) && !text.size;
}
