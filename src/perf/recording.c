#include "perf/recording.h"

#include <sys/stat.h>

#include "perf/data/header.h"
#include "perf/data/reader.h"
#include "perf/script/reader.h"

struct recording_reader {
    const char *path;
    struct pg_input *input;
    struct pg_spaces spaces;
    struct pg_recording_stats *stats;
};

static struct pg_error *read_either_form(void *context)
{
    struct recording_reader *reader = context;
    struct stat status;
    bool directory = strcmp(reader->path, "-") != 0 && stat(reader->path, &status) == 0 && S_ISDIR(status.st_mode);
    PG_AUTO_FREE char *path = pg_format("%s%s", reader->path, directory ? "/data" : "");
    if (directory && stat(path, &status) != 0)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: a folder, but not one that perf record --threads wrote\n"
                            "pass perf.data, or the text of perf script",
                            reader->path);
    PG_TRY(pg_input_open(path, &reader->input));
    if (!pg_input_head(reader->input).size)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: the recording is empty\ncheck that perf ran without an error, and record again",
                            pg_input_name(reader->input));
    if (pg_data_has_magic(pg_input_head(reader->input)))
        return pg_data_read(path, reader->input, &reader->spaces, reader->stats);
    return pg_script_read(reader->input, &reader->spaces, reader->stats);
}

struct pg_error *pg_recording_read(const char *path, const struct pg_recording_options *options,
                                   const struct pg_sink *sink, struct pg_recording_stats *stats)
{
    struct recording_reader reader = {.path = path, .spaces = {.options = options, .sink = sink}, .stats = stats};
    struct pg_error *error = pg_guard(read_either_form, &reader);
    pg_spaces_deinit(&reader.spaces);
    pg_input_close(reader.input);
    return error;
}
