/* The input is the history of a directory's builds. Its hash is put right, so that the parser sees the entries. */
#include <inttypes.h>

#include "optimize/reuse/history.h"
#include "target.h"

static void rewrite(struct pg_str text, pg_buffer *out)
{
    PG_CLEANUP(pg_history_deinit) struct pg_history history = {0};
    pg_history_parse(&history, text);
    pg_history_format(&history, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_str entries = {(const char *)data, size};
    pg_str_cut(&entries, "\n");
    PG_AUTO_FREE pg_buffer text = {0};
    PG_AUTO_FREE pg_buffer first = {0};
    PG_AUTO_FREE pg_buffer second = {0};
    pg_buffer_printf(&text, "profgen-history 1 %" PRIx64 "\n", pg_str_hash(entries));
    pg_buffer_put(&text, entries);
    rewrite(pg_buffer_str(&text), &first);
    rewrite(pg_buffer_str(&first), &second);
    if (!pg_str_equal(pg_buffer_str(&first), pg_buffer_str(&second)))
        abort();
    return 0;
}
