#include "perf/data/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#include "os/cleanup.h"
#include "os/output.h"
#include "perf/expansion.h"

struct directory_listing {
    struct dirent **entries;
    int count;
};

static void free_listing(struct directory_listing *listing)
{
    for (int i = 0; i < listing->count; i++)
        free(listing->entries[i]);
    free((void *)listing->entries);
}

static struct pg_data_input *add_file(struct pg_data_files *files)
{
    pg_vec_extend(&files->all, files->all.count + 1);
    return &pg_vec_last(&files->all);
}

/* Adds the directory's entry if its name is "data." and a number. */
static struct pg_error *add_part(struct pg_data_files *files, struct pg_str directory, const char *name,
                                 const struct pg_recording_options *options)
{
    struct pg_str suffix = pg_str_of(name);
    uint64_t number;
    if (!pg_str_eat(&suffix, "data.") || !pg_str_to_decimal(suffix, &number))
        return NULL;
    PG_AUTO_FREE char *path = pg_format("%.*s%s", PG_STR_ARGS(directory), name);
    struct pg_data_input *file = add_file(files);
    PG_TRY(pg_input_open(path, &file->owned_input));
    file->name = pg_input_name(file->owned_input);
    file->end = pg_input_size(file->owned_input);
    file->unfinished = files->header.unfinished;
    files->size += file->end;
    return pg_stored_file_open(&file->stored, file->owned_input, options);
}

static struct pg_error *add_parts(struct pg_data_files *files, const char *path,
                                  const struct pg_recording_options *options)
{
    struct pg_str whole = pg_str_of(path), directory = pg_str_until(whole, pg_str_base_name(whole).data);
    PG_AUTO_FREE char *listed = pg_format("%.*s.", PG_STR_ARGS(directory));
    PG_CLEANUP(free_listing) struct directory_listing listing = {0};
    listing.count = scandir(listed, &listing.entries, NULL, versionsort);
    if (listing.count < 0)
        return pg_error_system(errno, "list", listed);
    for (int i = 0; i < listing.count; i++)
        PG_TRY(add_part(files, directory, listing.entries[i]->d_name, options));
    return NULL;
}

static struct pg_error *cannot_spool(const struct pg_input *input, const char *directory, int number)
{
    return pg_error_new(PG_ERROR_SYSTEM,
                        "%s: cannot keep a temporary copy in %s: %s\n"
                        "set TMPDIR to a folder with room for the recording, or pass it as an uncompressed file",
                        pg_input_name(input), directory, strerror(number));
}

/* Copies the rest of the input to a file in $TMPDIR that has no name, and opens that, so that it can be read twice. */
static struct pg_error *spool(struct pg_input *input, struct pg_input **ret)
{
    const char *variable = secure_getenv("TMPDIR"), *directory = variable && *variable ? variable : P_tmpdir;
    PG_AUTO_FREE char *path = pg_format("%s/profgen-XXXXXX", directory);
    PG_AUTO_CLOSE int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return cannot_spool(input, directory, errno);
    unlink(path);
    PG_AUTO_FREE pg_buffer block = {0};
    uint64_t size = 0;
    do {
        block.count = 0;
        PG_TRY(pg_input_read(input, PG_CHUNK_SIZE, &block));
        size += block.count;
        PG_TRY(pg_check_expansion(pg_input_name(input), size, pg_input_position(input)));
        int failure = pg_write_all(fd, pg_buffer_str(&block));
        if (failure)
            return cannot_spool(input, directory, failure);
    } while (block.count);
    PG_AUTO_FREE char *unnamed = pg_format("/proc/self/fd/%d", fd);
    return pg_input_open(unnamed, ret);
}

struct pg_error *pg_data_files_open(struct pg_data_files *files, const char *path, struct pg_input *input,
                                    const struct pg_recording_options *options, struct pg_catalog *catalog)
{
    const char *name = pg_input_name(input);
    struct pg_data_input *first = add_file(files);
    bool is_copied = !pg_input_is_seekable(input);
    if (is_copied) {
        PG_TRY(spool(input, &first->owned_input));
        first->cut = pg_input_was_cut(input);
        input = first->owned_input;
    }
    PG_TRY(pg_data_header_read(input, name, catalog, &files->header));
    PG_TRY(pg_stored_file_open(&first->stored, input, options));
    first->name = name;
    first->start = files->header.start;
    first->end = files->header.end;
    first->unfinished = files->header.unfinished;
    first->cut |= files->header.cut;
    files->size = pg_input_size(input);

    if (files->header.directory && !is_copied)
        PG_TRY(add_parts(files, path, options));
    if (files->header.directory && files->all.count == 1)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: its samples are in the files data.0, data.1 and so on, which are missing\n"
                            "pass the whole folder that perf record --threads wrote",
                            name);
    return NULL;
}

void pg_data_files_close(struct pg_data_files *files)
{
    PG_EACH (file, &files->all) {
        pg_data_stream_deinit(&file->stream);
        pg_stored_file_close(&file->stored);
        pg_input_close(file->owned_input);
        free(file->plain_chunks.items);
        free(file->stream_chunks.items);
        free(file->notable.items);
        free(file->traces.items);
    }
    free(files->all.items);
}

void pg_data_file_rewind(struct pg_data_input *file)
{
    file->sequence = (struct pg_turn_sequence){0};
    pg_data_stream_deinit(&file->stream);
    file->stream = (struct pg_data_stream){
        .input = file->stored.input,
        .name = file->name,
        .position = file->plain_end,
        .end = file->end,
        .unfinished = file->unfinished,
    };
}
