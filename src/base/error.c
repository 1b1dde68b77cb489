#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pg_error {
    enum pg_error_kind kind;
    enum pg_hint hint;
    char *message;
};

static const struct pg_error no_memory = {PG_ERROR_NO_MEMORY, PG_HINT_FEWER_THREADS,
                                          "out of memory\nfree some memory, or raise the limit"};

struct pg_error *pg_error_no_memory(void)
{
    return (struct pg_error *)&no_memory;
}

struct pg_error *pg_error_hinted(enum pg_error_kind kind, enum pg_hint hint, const char *format, ...)
{
    struct pg_error *error = malloc(sizeof *error);
    if (!error)
        return pg_error_no_memory();

    error->kind = kind;
    error->hint = hint;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&error->message, format, arguments);
    va_end(arguments);
    if (length < 0) {
        free(error);
        return pg_error_no_memory();
    }
    return error;
}

static enum pg_error_kind kind_of_errno(int number)
{
    switch (number) {
    case ENOMEM: return PG_ERROR_NO_MEMORY;
    case ENOENT:
    case ENOTDIR: return PG_ERROR_NOT_FOUND;
    default: return PG_ERROR_SYSTEM;
    }
}

struct pg_error *pg_error_system(int number, const char *action, const char *path)
{
    char text[128];
    return pg_error_new(kind_of_errno(number), "%s: cannot %s: %s", path, action,
                        strerror_r(number, text, sizeof text));
}

struct pg_error *pg_error_copy(const struct pg_error *error)
{
    if (!error || error == &no_memory)
        return (struct pg_error *)error;
    return pg_error_hinted(error->kind, error->hint, "%s", error->message);
}

enum pg_error_kind pg_error_kind(const struct pg_error *error)
{
    return error->kind;
}

enum pg_hint pg_error_hint(const struct pg_error *error)
{
    return error->hint;
}

bool pg_error_is(const struct pg_error *error, enum pg_error_kind kind)
{
    return error && error->kind == kind;
}

const char *pg_error_message(const struct pg_error *error)
{
    return error->message;
}

void pg_error_destroy(struct pg_error *error)
{
    if (!error || error == &no_memory)
        return;
    free(error->message);
    free(error);
}

struct pg_error *pg_error_first(struct pg_error *first, struct pg_error *second)
{
    if (!first)
        return second;
    pg_error_destroy(second);
    return first;
}
