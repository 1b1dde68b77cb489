#include "messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Needs no memory, since it also reports the lack of it. */
static void print(const char *label, const char *text)
{
    flockfile(stderr);
    fprintf(stderr, "profgen: %s", label);
    for (; *text; text++) {
        if (*text == '\n')
            fputs("\n  ", stderr);
        else if ((unsigned char)*text < ' ' || *text == 0x7f)
            fprintf(stderr, "\\x%02x", *text);
        else
            fputc(*text, stderr);
    }
    fputc('\n', stderr);
    funlockfile(stderr);
}

__attribute__((format(printf, 2, 0))) static void print_formatted(const char *label, const char *format,
                                                                  va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) >= 0) {
        print(label, text);
        free(text);
    }
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_formatted("", format, arguments);
    va_end(arguments);
}

void say_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_formatted("warning: ", format, arguments);
    va_end(arguments);
}

void say_error(struct pg_error *error)
{
    print("error: ", pg_error_message(error));
    pg_error_destroy(error);
}
