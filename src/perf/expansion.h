/* The limit on how much a compressed recording may grow. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Refuses input of which `stored` bytes gave `expanded` bytes, if that is far more than any recording gives. */
static inline struct pg_error *pg_check_expansion(const char *name, uint64_t expanded, uint64_t stored)
{
    enum { ALWAYS_ALLOWED = 256 << 20, MAX_RATIO = 4096 };
    if (expanded <= ALWAYS_ALLOWED || expanded / MAX_RATIO <= stored)
        return NULL;
    return pg_error_new(PG_ERROR_UNSUPPORTED,
                        "%s: the compressed data grows beyond the limit of 4096 times its size\n"
                        "if it is a real recording, decompress it first, or record without -z",
                        name);
}
