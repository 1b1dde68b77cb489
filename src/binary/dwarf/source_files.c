#include "binary/dwarf/source_files.h"

#include "base/buffer.h"
#include "binary/dwarf/file_table.h"
#include "os/mapped_file.h"

static void put_normal_path(struct pg_str path, pg_buffer *out)
{
    PG_AUTO_FREE PG_VEC(struct pg_str) parts = {0};
    if (pg_str_starts(path, "/"))
        pg_vec_push(out, '/');
    while (path.size) {
        struct pg_str part = pg_str_cut(&path, "/");
        if (pg_str_is(part, "..") && parts.count && !pg_str_is(pg_vec_last(&parts), ".."))
            parts.count--;
        else if (part.size && !pg_str_is(part, "."))
            pg_vec_push(&parts, part);
    }
    PG_EACH (part, &parts) {
        if (part != parts.items)
            pg_vec_push(out, '/');
        pg_buffer_put(out, *part);
    }
}

struct pg_error *pg_source_files_add(struct pg_source_files *files, struct pg_file_ref file, uint32_t *ret)
{
    if (pg_table_find_index(&files->by_reference, (uintptr_t)file.unit, (uint32_t)file.number, ret))
        return NULL;
    PG_AUTO_FREE char *path = NULL;
    PG_AUTO_FREE pg_buffer normal = {0};
    *ret = 0;
    PG_TRY(pg_file_ref_path(file, &path));
    if (path) {
        put_normal_path(pg_str_of(path), &normal);
        *ret = pg_str_set_intern(&files->paths, pg_buffer_str(&normal));
    }
    pg_table_put_index(&files->by_reference, (uintptr_t)file.unit, (uint32_t)file.number, *ret);
    return NULL;
}

/* A relative path is not tried, since the result would depend on the working directory. */
static struct pg_source_content content_of(struct pg_source_files *files, uint32_t id)
{
    pg_vec_extend(&files->contents, id + (size_t)1);
    struct pg_source_content *content = &files->contents.items[id];
    struct pg_str path = pg_str_set_at(&files->paths, id);
    if (content->was_read || !pg_str_starts(path, "/"))
        return *content;
    content->was_read = true;
    struct pg_mapped_file *file;
    struct pg_error *unreadable = pg_mapped_file_open(path.data, &file);
    if (!unreadable) {
        struct pg_str bytes = pg_mapped_file_bytes(file);
        content->size = bytes.size;
        content->hash = bytes.size ? pg_str_hash(bytes) : 0;
        pg_mapped_file_close(file);
    }
    pg_error_destroy(unreadable);
    return *content;
}

static struct pg_str base_name_of(const struct pg_source_files *files, uint32_t id)
{
    return pg_str_base_name(pg_str_set_at(&files->paths, id));
}

bool pg_same_source_file(struct pg_source_files *files, uint32_t a, uint32_t b)
{
    if (a == b || !pg_str_equal(base_name_of(files, a), base_name_of(files, b)))
        return a == b;
    struct pg_source_content first = content_of(files, a), second = content_of(files, b);
    return first.size && first.size == second.size && first.hash == second.hash;
}

/* The headers of the standard library have no extension. */
static bool is_header(struct pg_str base_name)
{
    const char *dot = pg_str_find_last(base_name, '.');
    return !dot || dot[1] == 'h' || dot[1] == 'i' || dot[1] == 't';
}

bool pg_same_definition(struct pg_source_files *files, struct pg_str name, struct pg_definition a,
                        struct pg_definition b)
{
    struct pg_str base_name = base_name_of(files, a.file);
    if (a.line != b.line || !pg_str_equal(base_name, base_name_of(files, b.file)))
        return false;
    if (pg_same_source_file(files, a.file, b.file))
        return true;
    return pg_str_starts(name, "_Z") && is_header(base_name) &&
           !(content_of(files, a.file).size && content_of(files, b.file).size);
}

void pg_source_files_deinit(struct pg_source_files *files)
{
    pg_str_set_deinit(&files->paths);
    pg_table_deinit(&files->by_reference);
    free(files->contents.items);
}
