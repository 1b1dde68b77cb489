/* Lines for the user, on standard error. Control characters in them are shown as escapes. */
#pragma once

#include "base/error.h"

/* "profgen: ", then the text; its further lines are indented. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
__attribute__((format(printf, 1, 2))) void say_warning(const char *format, ...);

/* Takes the error. */
void say_error(struct pg_error *error);
