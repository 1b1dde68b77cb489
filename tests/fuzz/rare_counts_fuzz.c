/* The counts of rare code in a recording. What decodes must encode to bytes that decode to the same again. */
#include "counters/rare_counts.h"
#include "target.h"

static bool recode(struct pg_str bytes, pg_buffer *out)
{
    PG_CLEANUP(pg_rare_counts_deinit) pg_rare_counts counts = {0};
    struct pg_error *error = pg_rare_counts_decode(bytes, "input", &counts);
    bool is_valid = !error;
    pg_error_destroy(error);
    pg_rare_counts_encode(&counts, out);
    return is_valid;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PG_AUTO_FREE pg_buffer once = {0};
    PG_AUTO_FREE pg_buffer twice = {0};
    if (recode((struct pg_str){(const char *)data, size}, &once) &&
        (!recode(pg_buffer_str(&once), &twice) || !pg_str_equal(pg_buffer_str(&once), pg_buffer_str(&twice))))
        abort();
    return 0;
}
