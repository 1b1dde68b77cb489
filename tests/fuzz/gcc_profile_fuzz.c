/* The reader of GCC's format, and the writer and the merge on what it accepts. */
#include "profile/merge.h"
#include "reader/reader.h"
#include "target.h"
#include "writer/writer.h"

static void must(struct pg_error *error)
{
    if (error)
        abort();
}

static void encode(struct pg_profile *profile, uint64_t version, pg_buffer *out)
{
    must(pg_profile_encode(profile, &(struct pg_write_options){.format = PG_FORMAT_GCC, .gcov_version = version}, out));
}

/* What was written once keeps its bytes, and so its version, when it is read, merged and written again. */
static void round_trip(struct pg_profile *profile, uint64_t version)
{
    PG_AUTO_FREE pg_buffer first = {0}, second = {0};
    PG_AUTO_FREE struct pg_conflicts conflicts = {0};
    PG_AUTO_PROFILE struct pg_profile copy = {0}, merged = {0};
    encode(profile, version, &first);
    must(pg_profile_decode(&copy, pg_buffer_str(&first), "copy", NULL));
    pg_profile_merge(&merged, &copy, 1, &conflicts);
    encode(&merged, 0, &second);
    if (!pg_str_equal(pg_buffer_str(&first), pg_buffer_str(&second)))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 4 || memcmp(data, "adcg", 4) != 0)
        return 0;
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    struct pg_error *error = pg_profile_decode(&profile, (struct pg_str){(const char *)data, size}, "input", NULL);
    for (uint64_t version = 1; !error && profile.gcc.version && version <= PG_GCOV_LAST_VERSION; version++)
        round_trip(&profile, version);
    pg_error_destroy(error);
    return 0;
}
