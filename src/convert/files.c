#include "convert/files.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/str_set.h"
#include "os/output.h"
#include "os/overwrite.h"

void pg_list_distinct_files(struct pg_paths paths, pg_words *ret)
{
    PG_CLEANUP(pg_str_set_deinit) struct pg_str_set seen = {0};
    PG_EACH (path, &paths) {
        struct stat status;
        if (stat(*path, &status) == 0 && S_ISREG(status.st_mode)) {
            uint64_t numbers[] = {status.st_dev, status.st_ino};
            struct pg_str identity = {(const char *)numbers, sizeof numbers};
            if (pg_str_set_find(&seen, identity))
                continue;
            pg_str_set_intern(&seen, identity);
        }
        pg_vec_push(ret, *path);
    }
}

struct pg_error *pg_check_named_files(const struct pg_request *request)
{
    const struct pg_paths lists[] = {request->binaries, request->recordings, request->counter_files,
                                     request->accesses, request->stores,     request->mixed_recordings};
    for (size_t i = 0; i < PG_LENGTH(lists); i++)
        PG_EACH (path, &lists[i])
            pg_overwrite_note_input(*path);
    pg_overwrite_note_input(request->sample_profile);
    pg_overwrite_note_input(request->binary.debug_binary);
    pg_overwrite_note_input(request->binary.dwp);
    const char *outputs[] = {request->output, request->symbol_order, request->caller_output};
    return pg_overwrite_check(outputs, PG_LENGTH(outputs));
}

/* The names of outputs that were tried so far. */
struct namer {
    const char *extension;
    struct pg_str_set taken;
    pg_u32s namesakes; /* by the id of a name without a number: how many numbers were tried for that name */
};

static void namer_deinit(struct namer *namer)
{
    pg_str_set_deinit(&namer->taken);
    free(namer->namesakes.items);
}

static char *unused_path(struct namer *namer, const char *directory, const char *binary)
{
    const char *name = pg_str_base_name(pg_str_of(binary)).data;
    PG_AUTO_FREE char *stem = pg_format("%s%s%s", directory ? directory : "", directory ? "/" : "", name);
    PG_AUTO_FREE char *plain = pg_format("%s.%s", stem, namer->extension);
    uint32_t first = pg_str_set_find(&namer->taken, pg_str_of(plain));
    if (!first) {
        pg_str_set_intern(&namer->taken, pg_str_of(plain));
        return pg_format("%s", plain);
    }
    pg_vec_extend(&namer->namesakes, first + (size_t)1);
    for (;;) {
        PG_AUTO_FREE char *numbered =
            pg_format("%s.%u.%s", stem, ++namer->namesakes.items[first] + 1, namer->extension);
        if (!pg_str_set_find(&namer->taken, pg_str_of(numbered))) {
            pg_str_set_intern(&namer->taken, pg_str_of(numbered));
            return pg_format("%s", numbered);
        }
    }
}

void pg_name_outputs(const struct pg_request *request, pg_products *products)
{
    PG_CLEANUP(namer_deinit) struct namer namer = {.extension = pg_request_format(request)->extension ?: "prof"};
    PG_EACH (product, products)
        if (!product->is_combined)
            product->path = request->output ? pg_format("%s", request->output)
                                            : unused_path(&namer, request->output_dir, product->binary);
    PG_EACH (product, products)
        if (product->is_combined)
            product->path = pg_format("%s", pg_vec_last(products).path);
}

/* The directories that were made on the way to one. */
struct new_directories {
    char *path;
    pg_u32s lengths; /* of the beginnings of the path that name them, outermost first */
};

static struct pg_error *make_directories(struct new_directories *made, const char *path)
{
    made->path = pg_format("%s", path);
    size_t length = strlen(path);
    pg_vec_reserve(&made->lengths, length);
    for (uint32_t end = 1; end <= length; end++) {
        if (path[end] && path[end] != '/')
            continue;
        PG_AUTO_FREE char *part = pg_format("%.*s", (int)end, path);
        if (mkdir(part, 0777) == 0)
            pg_vec_push(&made->lengths, end);
        else if (errno != EEXIST)
            return pg_error_system(errno, "create", part);
    }
    return NULL;
}

/* A directory that received a file is not empty, so it stays. */
static void remove_empty_directories(struct new_directories *made)
{
    while (made->lengths.count) {
        made->path[made->lengths.items[--made->lengths.count]] = 0;
        rmdir(made->path);
    }
    free(made->path);
    free(made->lengths.items);
}

struct pg_error *pg_write_outputs(const struct pg_request *request, const pg_products *products)
{
    /* The directories come first, since only then can it be told whether two paths through them lead to one file. */
    PG_CLEANUP(remove_empty_directories) struct new_directories made = {0};
    if (request->output_dir)
        PG_TRY(make_directories(&made, request->output_dir));

    /* By now every file that was found on the way has been opened, and so is known as an input. */
    PG_AUTO_FREE pg_words outputs = {0};
    PG_EACH (product, products)
        pg_vec_push(&outputs, product->is_combined ? NULL : product->path);
    const char *symbol_order = request->skip_symbolization ? NULL : request->symbol_order;
    pg_vec_push(&outputs, symbol_order);
    pg_vec_push(&outputs, request->caller_output);
    PG_TRY(pg_overwrite_check(outputs.items, outputs.count));

    if (symbol_order)
        PG_TRY(pg_output_write(symbol_order, pg_buffer_str(&pg_vec_last(products).symbol_order)));
    PG_EACH (product, products)
        if (!product->is_combined)
            PG_TRY(pg_output_write(product->path, pg_buffer_str(&product->bytes)));
    made.lengths.count = 0;
    return NULL;
}
