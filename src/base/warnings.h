/* Warnings are error objects that did not stop the work. They are kept until the caller shows them. */
#pragma once

#include "base/vec.h"

typedef PG_VEC(struct pg_error *) pg_warnings;

/* Takes the warning. Room must have been reserved for it; the macros below do that first, so that running out of memory
 * cannot leak it. */
static inline void pg_warnings_take(pg_warnings *warnings, struct pg_error *warning)
{
    if (pg_error_is(warning, PG_ERROR_NO_MEMORY)) {
        pg_error_destroy(warning);
        pg_out_of_memory();
    }
    warnings->items[warnings->count++] = warning;
}

/* Adds the error object that the expression makes. */
#define pg_warnings_add(warnings, warning)                                                                             \
    (pg_vec_reserve(warnings, (warnings)->count + 1), pg_warnings_take(warnings, warning))

/* Evaluates an expression that may fail, and makes its error a warning. The expression may not add warnings itself. */
#define pg_warnings_note(warnings, attempt)                                                                            \
    do {                                                                                                               \
        pg_vec_reserve(warnings, (warnings)->count + 1);                                                               \
        struct pg_error *pg_noted = (attempt);                                                                         \
        if (pg_noted)                                                                                                  \
            pg_warnings_take(warnings, pg_noted);                                                                      \
    } while (0)

/* Add a formatted message, whose lines are shaped like an error's. */
#define pg_warn_hinted(warnings, hint, ...)                                                                            \
    pg_warnings_add(warnings, pg_error_hinted(PG_ERROR_BAD_INPUT, hint, __VA_ARGS__))
#define pg_warn(warnings, ...) pg_warn_hinted(warnings, PG_HINT_NONE, __VA_ARGS__)

static inline void pg_warnings_deinit(pg_warnings *warnings)
{
    PG_EACH (warning, warnings)
        pg_error_destroy(*warning);
    free((void *)warnings->items);
}
