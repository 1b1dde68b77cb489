#include "store/strings.h"

static size_t position_of(const pg_sorted_strings *set, struct pg_str string)
{
    size_t at;
    PG_PARTITION(at, set->count, pg_str_compare(pg_str_of(set->items[at]), string) < 0);
    return at;
}

void pg_sorted_strings_add(pg_sorted_strings *set, struct pg_str string)
{
    size_t at = position_of(set, string);
    if (at < set->count && pg_str_is(string, set->items[at]))
        return;
    pg_vec_insert(set, at, NULL);
    set->items[at] = pg_format("%.*s", PG_STR_ARGS(string));
}

bool pg_sorted_strings_have(const pg_sorted_strings *set, const char *string)
{
    size_t at = position_of(set, pg_str_of(string));
    return at < set->count && strcmp(set->items[at], string) == 0;
}

void pg_sorted_strings_deinit(pg_sorted_strings *set)
{
    PG_EACH (string, set)
        free(*string);
    free((void *)set->items);
    *set = (pg_sorted_strings){0};
}
