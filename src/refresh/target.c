#include "refresh/target.h"

struct pg_error *pg_target_build_open(pg_target_build *target, const char *const *paths, size_t count,
                                      const struct pg_binary_options *options)
{
    if (options && (options->debug_binary || options->dwp) && count > 1)
        return pg_error_new(PG_ERROR_USAGE, "a named %s suits only one binary\nput each such file beside its binary",
                            options->debug_binary ? "debug file" : "package of split DWARF");
    for (size_t i = 0; i < count; i++) {
        pg_vec_reserve(target, target->count + 1);
        PG_TRY(pg_binary_open(paths[i], options, &target->items[target->count]));
        target->count++;
    }
    return NULL;
}

void pg_target_build_deinit(pg_target_build *target)
{
    PG_EACH (binary, target)
        pg_binary_close(*binary);
    free((void *)target->items);
}

struct pg_error *pg_target_build_check_unchanged(const pg_target_build *target, struct pg_error *error)
{
    PG_EACH (binary, target)
        error = pg_binary_check_intact(*binary, error);
    return error;
}
