#include "report/file_names.h"

void pg_file_names_deinit(struct pg_file_names *names)
{
    pg_table_deinit(&names->ids);
}

/* Gives 0 if the debug information names no file. */
static struct pg_error *find_base_name(struct pg_file_names *names, struct pg_file_ref file, uint32_t *ret)
{
    *ret = pg_table_get(&names->ids, (uintptr_t)file.unit, (uint32_t)file.number);
    if (*ret)
        return NULL;
    PG_AUTO_FREE char *path = NULL;
    PG_TRY(pg_file_ref_path(file, &path));
    if (path) {
        *ret = pg_names_intern(&names->report->strings, pg_str_base_name(pg_str_of(path)));
        pg_table_put(&names->ids, (uintptr_t)file.unit, (uint32_t)file.number, *ret);
    }
    return NULL;
}

struct pg_error *pg_file_name_if_other(struct pg_file_names *names, const struct pg_report_function *function,
                                       struct pg_file_ref file, uint32_t *ret)
{
    PG_TRY(find_base_name(names, file, ret));
    const struct pg_names *strings = &names->report->strings;
    if (*ret && pg_str_equal(pg_names_text(strings, *ret), pg_str_base_name(pg_names_text(strings, function->file))))
        *ret = 0;
    return NULL;
}
