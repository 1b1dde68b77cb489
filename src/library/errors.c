/* The public functions for errors. */
#include "library/handles.h"

const char *profgen_error_message(const struct profgen_error *error)
{
    return pg_error_message((const struct pg_error *)error);
}

/* The public numbers are promised, and the internal ones are not. */
enum profgen_error_kind profgen_error_kind(const struct profgen_error *error)
{
    switch (pg_error_kind((const struct pg_error *)error)) {
    case PG_ERROR_NO_MEMORY: return PROFGEN_ERROR_NO_MEMORY;
    case PG_ERROR_NOT_FOUND: return PROFGEN_ERROR_NOT_FOUND;
    case PG_ERROR_BAD_INPUT: return PROFGEN_ERROR_BAD_INPUT;
    case PG_ERROR_UNSUPPORTED: return PROFGEN_ERROR_UNSUPPORTED;
    case PG_ERROR_USAGE: return PROFGEN_ERROR_USAGE;
    case PG_ERROR_SYSTEM: break;
    }
    return PROFGEN_ERROR_SYSTEM;
}

void profgen_error_free(struct profgen_error *error)
{
    pg_error_destroy((struct pg_error *)error);
}
