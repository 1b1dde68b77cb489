/* The input is the recipe beside a profile. Whatever is accepted must be written in a form that reads back the same. */
#include "optimize/recipe_file.h"
#include "target.h"

static bool rewrite(struct pg_str text, pg_buffer *out)
{
    PG_CLEANUP(pg_recipe_file_deinit) struct pg_recipe_file file = {0};
    struct pg_error *error = pg_recipe_file_parse(text, "recipe", &file);
    bool is_read = !error;
    pg_error_destroy(error);
    if (is_read)
        pg_recipe_file_format(&file, out);
    return is_read;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PG_AUTO_FREE pg_buffer first = {0};
    PG_AUTO_FREE pg_buffer second = {0};
    if (rewrite((struct pg_str){(const char *)data, size}, &first) &&
        !(rewrite(pg_buffer_str(&first), &second) && pg_str_equal(pg_buffer_str(&first), pg_buffer_str(&second))))
        abort();
    return 0;
}
