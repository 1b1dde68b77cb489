/* Messages that are shaped like an error's, kept until the caller shows them. */
#pragma once

#include "base/vec.h"

typedef PG_VEC(char *) pg_warnings;

#define pg_warn(warnings, ...)                                                                                         \
    do {                                                                                                               \
        char *pg_warning = pg_format(__VA_ARGS__);                                                                     \
        pg_vec_push(warnings, pg_warning);                                                                             \
    } while (0)

static inline void pg_warnings_deinit(pg_warnings *warnings)
{
    PG_EACH (warning, warnings)
        free(*warning);
    free((void *)warnings->items);
}
