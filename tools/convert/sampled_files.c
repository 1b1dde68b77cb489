#include "sampled_files.h"

#include <inttypes.h>

#include "../messages.h"
#include "base/quote.h"

enum { MAX_SAID = 20 };

void sampled_files_say(const struct pg_collection *collection)
{
    const pg_sampled_files *files = &collection->sampled_files;
    if (!files->count)
        return;
    PG_AUTO_FREE pg_buffer lines = {0};
    for (const struct pg_sampled_file *file = files->items; file < files->items + PG_MIN(files->count, MAX_SAID);
         file++)
        pg_buffer_printf(&lines, "\n%5.1f%% %10" PRIu64 "  %s%s",
                         100 * (double)file->samples / (double)collection->samples, file->samples, file->path,
                         file->has_debug_info ? "" : " (no debug information)");
    if (files->count > MAX_SAID)
        pg_buffer_printf(&lines, "\nand %zu more files, which --stats lists", files->count - MAX_SAID);
    say("the samples fell in:%.*s", PG_STR_ARGS(pg_buffer_str(&lines)));
}

void sampled_files_put(const struct pg_collection *collection, pg_buffer *out)
{
    if (!collection->options.all_binaries)
        return;
    pg_buffer_text(out, "  \"sampled_files\": [");
    PG_EACH (file, &collection->sampled_files) {
        pg_buffer_printf(out, "%s\n    {\"path\": ", file == collection->sampled_files.items ? "" : ",");
        pg_buffer_json(out, pg_str_of(file->path));
        pg_buffer_printf(out, ", \"samples\": %" PRIu64 ", \"debug_info\": %s}", file->samples,
                         file->has_debug_info ? "true" : "false");
    }
    pg_buffer_text(out, "\n  ],\n");
}
