/* Unsymbolized counters and BOLT's traces, applied to this program itself. */
#include "profgen/generate.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct pg_binary *binary;
    if (!binary && pg_binary_open("/proc/self/exe", NULL, &binary))
        abort();
    const char *path = fuzz_file(data, size);
    struct pg_generate_options options = pg_generate_defaults();
    options.counters_text.accepts_traces = true;
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    PG_AUTO_COUNTERS struct pg_counters counters = {0};
    struct pg_error *error = pg_counters_read_text(&counters, binary, &path, 1, &options.counters_text, false, 1);
    pg_error_destroy(error ? error
                           : pg_build_profile(binary, &counters, &options, &profile, &(struct pg_generate_stats){0}));
    return 0;
}
