#include "profile/gcc_details.h"

#include "base/buffer.h"

static struct pg_gcc_function *function_of(struct pg_gcc_details *details, uint32_t name)
{
    pg_vec_extend(&details->functions, name + (size_t)1);
    return &details->functions.items[name];
}

static uint32_t intern_namesake(struct pg_gcc_details *details, struct pg_names *names, uint32_t plain)
{
    PG_AUTO_FREE pg_buffer text = {0};
    do {
        text.count = 0;
        pg_buffer_put(&text, pg_names_text(names, plain));
        pg_buffer_text(&text, ".lto_priv.");
        pg_buffer_decimal(&text, ++function_of(details, plain)->namesakes);
    } while (pg_names_find(names, pg_buffer_str(&text)));
    return pg_names_intern(names, pg_buffer_str(&text));
}

uint32_t pg_gcc_intern(struct pg_gcc_details *details, struct pg_names *names, struct pg_str name, struct pg_str path)
{
    uint32_t plain = pg_names_intern(names, name);
    struct pg_str base_name = pg_str_base_name(path);
    if (!base_name.size)
        return plain;
    uint32_t file = pg_str_set_intern(&details->files, base_name);
    uint32_t id = pg_table_get(&details->by_name_and_file, plain, file);
    if (!id) {
        uint32_t owner = pg_gcc_function(details, plain).file;
        id = !owner || owner == file ? plain : intern_namesake(details, names, plain);
        function_of(details, id)->file = file;
        pg_table_put(&details->by_name_and_file, plain, file, id);
    }
    return id;
}

struct pg_str pg_gcc_file(const struct pg_gcc_details *details, uint32_t name)
{
    uint32_t file = pg_gcc_function(details, name).file;
    return file ? pg_str_set_at(&details->files, file) : pg_str_of("");
}

void pg_gcc_note_time(struct pg_gcc_details *details, uint32_t name, uint64_t time)
{
    uint64_t known = pg_gcc_function(details, name).first_time;
    if (time && (!known || time < known))
        function_of(details, name)->first_time = time;
}

void pg_gcc_details_deinit(struct pg_gcc_details *details)
{
    pg_str_set_deinit(&details->files);
    free(details->functions.items);
    pg_table_deinit(&details->by_name_and_file);
}
