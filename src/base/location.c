#include "base/location.h"

bool pg_location_parse(struct pg_str text, pg_location *ret)
{
    uint64_t line, discriminator = 0;
    if (!pg_str_eat_decimal(&text, &line) || (pg_str_eat(&text, ".") && !pg_str_eat_decimal(&text, &discriminator)))
        return false;
    *ret = pg_location_of((uint32_t)line, (uint32_t)discriminator);
    return !text.size && line <= UINT32_MAX && discriminator <= UINT32_MAX;
}

bool pg_context_cut_frame(struct pg_str *context, struct pg_str *name, pg_location *location)
{
    size_t size = context->size;
    *name = pg_str_cut(context, " @ ");
    *location = 0;
    if (name->size == size)
        return size > 0;

    /* A name may hold colons, so the location follows the last one. */
    const char *colon = pg_str_find_last(*name, ':');
    if (!colon || !pg_location_parse(pg_str_from(*name, (size_t)(colon + 1 - name->data)), location))
        return false;
    *name = pg_str_until(*name, colon);
    return name->size && context->size;
}
