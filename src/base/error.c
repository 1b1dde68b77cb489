#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pg_error {
    char *message;
};

static const struct pg_error no_memory = {"out of memory\nfree some memory, raise the limit, or use fewer --threads"};

struct pg_error *pg_error_no_memory(void)
{
    return (struct pg_error *)&no_memory;
}

struct pg_error *pg_error_new(const char *format, ...)
{
    struct pg_error *error = malloc(sizeof *error);
    if (!error)
        return pg_error_no_memory();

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

struct pg_error *pg_error_system(int number, const char *action, const char *path)
{
    char text[128];
    return pg_error_new("%s: cannot %s: %s", path, action, strerror_r(number, text, sizeof text));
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
