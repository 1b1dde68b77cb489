/* Strings for the agent. It avoids the C library's functions, which a program or a sanitizer may have replaced with
 * ones that are not ready when the agent starts, or not safe after vfork. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline size_t pg_text_size(const char *text)
{
    size_t size = 0;
    while (text[size])
        size++;
    return size;
}

/* What follows the prefix, or NULL if the text does not start with it. */
static inline const char *pg_text_after(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (*text != *prefix)
            return NULL;
    return text;
}

/* These write a NUL too, and return its place. */
static inline char *pg_text_put(char *out, const char *text)
{
    while ((*out = *text++))
        out++;
    return out;
}

static inline char *pg_text_put_number(char *out, uint64_t number)
{
    uint64_t unit = 1;
    while (number / unit >= 10)
        unit *= 10;
    for (; unit; unit /= 10)
        *out++ = (char)('0' + number / unit % 10);
    *out = '\0';
    return out;
}

/* Reads digits in lower case, and moves past them and one separator. */
static inline uint64_t pg_text_take_number(const char **text, unsigned base)
{
    uint64_t number = 0;
    for (; **text; ++*text) {
        char letter = **text;
        unsigned digit = letter >= 'a'   ? (unsigned)(letter - 'a' + 10)
                         : letter <= '9' ? (unsigned)(letter - '0')
                                         : base;
        if (digit >= base) {
            ++*text;
            break;
        }
        number = number * base + digit;
    }
    return number;
}

/* What follows the last slash. */
static inline const char *pg_text_file_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    return name;
}
