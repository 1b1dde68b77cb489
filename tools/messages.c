#include "messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "hints.h"

/* Needs no memory, since it also reports the lack of it. */
static void print(const char *label, const char *text, const char *hint)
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
    if (hint)
        fprintf(stderr, "\n  %s", hint);
    fputc('\n', stderr);
    funlockfile(stderr);
}

__attribute__((format(printf, 2, 0))) static void print_formatted(const char *label, const char *format,
                                                                  va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        pg_out_of_memory();
    print(label, text, NULL);
    free(text);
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

void say_warnings(const pg_warnings *warnings)
{
    PG_EACH (warning, warnings)
        print("warning: ", pg_error_message(*warning), hint_text(pg_error_hint(*warning)));
}

char *message_with_hint(const struct pg_error *error)
{
    const char *hint = hint_text(pg_error_hint(error));
    return pg_format("%s%s%s", pg_error_message(error), hint ? "\n" : "", hint ? hint : "");
}

void say_error(struct pg_error *error)
{
    print("error: ", pg_error_message(error), hint_text(pg_error_hint(error)));
    pg_error_destroy(error);
}
