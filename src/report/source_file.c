#include "report/source_file.h"

#include <errno.h>
#include <md5.h>
#include <sys/stat.h>

#include "os/input.h"

static struct pg_str without_final_slashes(struct pg_str directory)
{
    while (directory.size && directory.data[directory.size - 1] == '/')
        directory.size--;
    return directory;
}

/* Returns the path that the best mapping gives, which the caller frees, or NULL if none applies. */
static char *map_path(struct pg_str path, const struct pg_source_mapping *mappings, size_t count)
{
    const struct pg_source_mapping *best = NULL;
    size_t best_size = 0;
    for (size_t i = 0; i < count; i++) {
        struct pg_str from = without_final_slashes(mappings[i].from);
        bool is_below =
            path.size > from.size && path.data[from.size] == '/' && !memcmp(path.data, from.data, from.size);
        if (is_below && from.size >= best_size) {
            best = &mappings[i];
            best_size = from.size;
        }
    }
    if (!best)
        return NULL;
    struct pg_str directory = without_final_slashes(best->to), rest = pg_str_from(path, best_size);
    return pg_format("%.*s%.*s", PG_STR_ARGS(directory), PG_STR_ARGS(rest));
}

/* The path comes from a binary, so it may name anything. Reading a pipe or a file in /proc, which has the size 0, could
 * block forever. */
static struct pg_error *load(const char *path, struct pg_source_file *file)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return pg_error_system(errno, "open", path);
    if (!S_ISREG(status.st_mode) || !status.st_size)
        return pg_error_new(PG_ERROR_BAD_INPUT, "%s: is empty, or is not a regular file", path);
    file->time = status.st_mtime;
    file->bytes.count = 0;
    return pg_input_load(strcmp(path, "-") == 0 ? "./-" : path, &file->bytes);
}

static bool has_md5(struct pg_str text, const struct pg_file_md5 *md5)
{
    MD5_CTX context;
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5Init(&context);
    MD5Update(&context, (const uint8_t *)text.data, text.size);
    MD5Final(digest, &context);
    return !memcmp(digest, md5->bytes, sizeof digest);
}

/* Of several failures, `file` keeps the first changed file, or else the first error. */
static bool try_path(struct pg_source_file *file, const char *path, const struct pg_file_md5 *md5)
{
    struct pg_error *error = load(path, file);
    if (pg_error_is(error, PG_ERROR_NO_MEMORY))
        pg_out_of_memory();
    if (error) {
        file->problem = pg_error_first(file->problem, error);
        return false;
    }
    if (md5->is_known && !has_md5(pg_buffer_str(&file->bytes), md5)) {
        if (!file->has_changed) {
            pg_error_destroy(file->problem);
            file->problem = NULL; /* in case there is no memory for the new error */
            file->problem = pg_error_new(PG_ERROR_BAD_INPUT, "%s: has changed since the binary was built", path);
        }
        file->has_changed = true;
        return false;
    }
    pg_error_destroy(file->problem);
    file->problem = NULL;
    file->has_changed = false;
    memmove(file->path, path, strlen(path) + 1); /* `path` is a suffix of file->path */
    struct pg_str text = pg_buffer_str(&file->bytes);
    pg_str_eat_byte_order_mark(&text);
    while (text.size)
        pg_vec_push(&file->lines, pg_str_cut_line(&text));
    return true;
}

void pg_source_file_find(struct pg_source_file *file, struct pg_str recorded, const struct pg_file_md5 *md5,
                         const struct pg_source_mapping *mappings, size_t mapping_count)
{
    pg_source_file_deinit(file);
    file->path = map_path(recorded, mappings, mapping_count);
    if (file->path) {
        try_path(file, file->path, md5);
        return;
    }
    file->path = pg_format("%.*s", PG_STR_ARGS(recorded));
    for (const char *suffix = file->path; *suffix && !try_path(file, suffix, md5); suffix += strspn(suffix, "/"))
        suffix += strcspn(suffix, "/");
}

void pg_source_file_deinit(struct pg_source_file *file)
{
    free(file->path);
    pg_error_destroy(file->problem);
    free(file->bytes.items);
    free(file->lines.items);
    *file = (struct pg_source_file){0};
}
