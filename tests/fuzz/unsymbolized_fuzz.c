/* Unsymbolized counters, applied to this program itself. */
#include "profgen/generate.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct pg_binary *binary;
    if (!binary && pg_binary_open("/proc/self/exe", NULL, &binary))
        abort();
    const char *path = fuzz_file(data, size);
    struct pg_generate_options options = pg_generate_defaults();
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    pg_error_destroy(pg_generate_from_text(binary, &path, 1, &options, &profile, &(struct pg_generate_stats){0}));
    return 0;
}
