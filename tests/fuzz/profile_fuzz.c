/* The profile readers, and everything that works on what they accept. */
#include "profile/layout.h"
#include "profile/merge.h"
#include "profile/overlap.h"
#include "profile/versions.h"
#include "reader/reader.h"
#include "target.h"
#include "writer/writer.h"

static bool succeeds(struct pg_error *error)
{
    bool success = !error;
    pg_error_destroy(error);
    return success;
}

/* What a writer accepts must read back. */
static void round_trip(struct pg_profile *profile, enum pg_format format)
{
    struct pg_write_options options = {.format = format};
    PG_AUTO_FREE pg_buffer first = {0}, second = {0};
    PG_AUTO_PROFILE struct pg_profile copy = {0};
    if (!succeeds(pg_profile_encode(profile, &options, &first)))
        return;
    if (!succeeds(pg_profile_decode(&copy, pg_buffer_str(&first), "copy", NULL)) ||
        !succeeds(pg_profile_encode(&copy, &options, &second)))
        abort();

    /* The others reorder what they have hashed or renamed. */
    if (format == PG_FORMAT_BINARY && !pg_str_equal(pg_buffer_str(&first), pg_buffer_str(&second)))
        abort();
}

/* As if a later input had changed every second function. */
static void remove_outdated(struct pg_profile *profile)
{
    PG_AUTO_FREE pg_version_list list = {0};
    PG_CLEANUP(pg_versions_deinit) struct pg_versions versions = {0};
    PG_AUTO_FREE struct pg_conflicts removed = {0};
    pg_versions_list(profile, 1, &list);
    PG_EACH (version, &list)
        version->checksum += version->guid & 1;
    pg_versions_update(&versions, &list);
    pg_versions_remove_outdated(&versions, profile, 0, &removed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0}, merged = {0};
    if (!succeeds(pg_profile_decode(&profile, (struct pg_str){(const char *)data, size}, "input", NULL)))
        return 0;
    for (enum pg_format format = PG_FORMAT_TEXT; format <= PG_FORMAT_GCC; format++)
        round_trip(&profile, format);

    PG_AUTO_FREE struct pg_conflicts conflicts = {0};
    PG_AUTO_FREE struct pg_overlap overlap = {0};
    merged.kind = profile.kind;
    pg_profile_merge(&merged, &profile, 3, &conflicts);
    if (!succeeds(pg_overlap_of(&merged, &profile, 1, &overlap)) ||
        !(overlap.similarity >= 0 && overlap.similarity <= 1))
        abort();
    remove_outdated(&merged);
    if (merged.kind.contexts)
        pg_profile_nest(&merged, false, 1);
    round_trip(&merged, PG_FORMAT_EXTBINARY);
    pg_profile_flatten(&profile);
    round_trip(&profile, PG_FORMAT_EXTBINARY);
    return 0;
}
