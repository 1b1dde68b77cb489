#include "perf/recording.h"

#include <sys/stat.h>

#include "perf/data/header.h"
#include "perf/data/reader.h"
#include "perf/script/reader.h"

struct reading {
    const char *path;
    struct pg_input *input;
    struct pg_spaces spaces;
    struct pg_recording_stats *stats;
};

static struct pg_error *read_either_form(void *context)
{
    struct reading *reading = context;
    struct stat status;
    bool folder = strcmp(reading->path, "-") != 0 && stat(reading->path, &status) == 0 && S_ISDIR(status.st_mode);
    PG_AUTO_FREE char *path = pg_format("%s%s", reading->path, folder ? "/data" : "");
    if (folder && stat(path, &status) != 0)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: a folder, but not one that perf record --threads wrote\n"
                            "pass perf.data, or the text of perf script",
                            reading->path);
    PG_TRY(pg_input_open(path, &reading->input));
    if (!pg_input_head(reading->input).size)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: the recording is empty\ncheck that perf ran without an error, and record again",
                            pg_input_name(reading->input));
    if (pg_data_has_magic(pg_input_head(reading->input)))
        return pg_data_read(path, reading->input, &reading->spaces, reading->stats);
    return pg_script_read(reading->input, &reading->spaces, reading->stats);
}

struct pg_error *pg_recording_read(const char *path, const struct pg_recording_options *options,
                                   const struct pg_sink *sink, struct pg_recording_stats *stats)
{
    struct reading reading = {.path = path, .spaces = {.options = options, .sink = sink}, .stats = stats};
    struct pg_error *error = pg_guard(read_either_form, &reading);
    pg_spaces_deinit(&reading.spaces);
    pg_input_close(reading.input);
    return error;
}
