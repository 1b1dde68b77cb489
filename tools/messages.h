/* Lines for the user, on standard error. Control characters in them are shown as escapes. */
#pragma once

#include "base/warnings.h"

/* "profgen: ", then the text; its further lines are indented. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
__attribute__((format(printf, 1, 2))) void say_warning(const char *format, ...);

/* These add the line of a hint whose option the command has. say_error takes the error, and needs no memory. */
void say_warnings(const pg_warnings *warnings);
void say_error(struct pg_error *error);

/* The same text for a file. The caller frees it. */
char *message_with_hint(const struct pg_error *error);
