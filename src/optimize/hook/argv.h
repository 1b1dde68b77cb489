/* Lists of arguments, and the response files ("@FILE") from which compilers and binutils read more of them. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static inline bool pg_hook_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The decimal number that the text starts with, or 0. Newer C libraries give strtoul a name that older ones lack. */
static inline unsigned pg_hook_read_number(const char *text)
{
    unsigned number = 0;
    for (; *text >= '0' && *text <= '9'; text++)
        number = 10 * number + (unsigned)(*text - '0');
    return number;
}

/* The list has spaces between its items. */
bool pg_hook_is_one_of(const char *argument, const char *list);

/* Like stat, but also works with a C library that is older than the one that the hook was built with. */
bool pg_hook_stat(const char *path, struct stat *ret);

/* A zeroed list may be released. */
struct pg_hook_argv {
    char **items; /* ends in NULL */
    size_t count;
    char *text; /* holds the items, each with its NUL */
    size_t size;
    bool used_response_file;
};

void pg_hook_argv_deinit(struct pg_hook_argv *argv);

/* Reads a file in which each string ends in a NUL. Returns false if it cannot be read. */
bool pg_hook_argv_load(const char *path, struct pg_hook_argv *ret);

/* rustc's response files have one argument on each line. The others have quotes and backslashes, as in a shell. */
enum pg_hook_syntax { PG_HOOK_QUOTED, PG_HOOK_LINES };

/* Copies an argv, with the contents of each response file in the place of its name. A pipe is not read, since the tool
 * could not read it again. Returns false if there is no memory. */
bool pg_hook_argv_expand(char *const *argv, enum pg_hook_syntax syntax, struct pg_hook_argv *ret);

/* Splits the contents of one response file, and writes each argument with a NUL after it. */
void pg_hook_split_response(const char *text, enum pg_hook_syntax syntax, FILE *out);

/* Writes a response file that holds these arguments. */
void pg_hook_write_response(char *const *argv, enum pg_hook_syntax syntax, FILE *out);
