#include "perf/recording.h"

#include <sys/stat.h>

#include "perf/data/header.h"
#include "perf/data/reader.h"
#include "perf/script/reader.h"

struct pg_error *pg_recording_read(const char *path, const struct pg_recording_options *options,
                                   const struct pg_sink *sink, struct pg_recording_stats *stats)
{
    struct stat status;
    bool directory = strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    PG_AUTO_FREE char *file = pg_format("%s%s", path, directory ? "/data" : "");
    if (directory && stat(file, &status) != 0)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: a folder, but not one that perf record --threads wrote\n"
                            "pass perf.data, or the text of perf script",
                            path);
    PG_AUTO_INPUT struct pg_input *input = NULL;
    PG_TRY(pg_input_open(file, &input));
    if (!pg_input_head(input).size)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: the recording is empty\ncheck that perf ran without an error, and record again",
                            pg_input_name(input));
    PG_CLEANUP(pg_spaces_deinit) struct pg_spaces spaces = {.options = options, .sink = sink};
    if (pg_data_has_magic(pg_input_head(input)))
        return pg_data_read(file, input, &spaces, stats);
    return pg_script_read(input, &spaces, stats);
}
