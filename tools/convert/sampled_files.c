#include "sampled_files.h"

#include <inttypes.h>

#include "../messages.h"

enum { MAX_SAID = 20 };

void sampled_files_say(const struct pg_collection *collection)
{
    const pg_sampled_files *files = &collection->sampled_files;
    if (!files->count)
        return;
    PG_AUTO_FREE pg_buffer lines = {0};
    for (const struct pg_sampled_file *file = files->items; file < files->items + PG_MIN(files->count, MAX_SAID);
         file++) {
        pg_buffer_printf(&lines, "\n%5.1f%% %10" PRIu64 "  %s",
                         100 * (double)file->samples / (double)collection->samples, file->samples, file->path);
        const char *cause = pg_file_status_text(file->status).cause;
        if (cause)
            pg_buffer_printf(&lines, " (%s)", cause);
    }
    if (files->count > MAX_SAID)
        pg_buffer_printf(&lines, "\nand %zu more files, which --stats lists", files->count - MAX_SAID);
    say("the samples fell in:%.*s", PG_STR_ARGS(pg_buffer_str(&lines)));
}

void sampled_files_put(const struct pg_collection *collection, struct pg_json *json)
{
    if (!collection->options.all_binaries)
        return;
    pg_json_new_line(json, 2);
    pg_json_begin_array(json, "sampled_files");
    PG_EACH (file, &collection->sampled_files) {
        pg_json_new_line(json, 4);
        pg_json_begin_object(json, NULL);
        pg_json_text(json, "path", file->path);
        pg_json_u64(json, "samples", file->samples);
        pg_json_bool(json, "debug_info", file->has_debug_info);
        pg_json_text(json, "status", pg_file_status_text(file->status).key);
        pg_json_end_object(json);
    }
    pg_json_new_line(json, 2);
    pg_json_end_array(json);
}
