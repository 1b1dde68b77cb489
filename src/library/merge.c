/* profgen_merge, which decides as `profgen merge` does. */
#include <inttypes.h>

#include "convert/product.h"
#include "library/handles.h"
#include "profile/versions.h"

struct merge_call {
    struct profgen_profile *into;
    const struct profgen_profile *from;
    uint64_t weight;
};

/* The counts under GCC's names and discriminators, or NULL if they are not known. */
static const struct pg_profile *as_gcc_sees(const struct profgen_profile *handle)
{
    return handle->from_gcc_file && !handle->gcc_profile ? handle->profile : handle->gcc_profile;
}

/* The sum keeps a profile for GCC if both parts have one, or are one. */
static void merge_gcc_profiles(struct profgen_profile *into, const struct profgen_profile *from, uint64_t weight)
{
    PG_AUTO_FREE struct pg_conflicts none = {0}; /* only probes have checksums */
    if (!as_gcc_sees(into) || !as_gcc_sees(from)) {
        pg_product_profile_destroy(into->gcc_profile);
        into->gcc_profile = NULL;
    } else if (into->gcc_profile || from->gcc_profile) {
        if (!into->gcc_profile) {
            into->gcc_profile = pg_alloc(1, sizeof *into->gcc_profile);
            pg_profile_merge(into->gcc_profile, into->profile, 1, &none);
        }
        pg_profile_merge(into->gcc_profile, as_gcc_sees(from), weight, &none);
    }
    into->from_gcc_file &= from->from_gcc_file && !from->gcc_profile;
    pg_error_destroy(into->gcc_error);
    into->gcc_error = NULL;
}

static void remove_outdated(struct pg_profile *older, const struct pg_profile *newer)
{
    PG_AUTO_FREE pg_version_list list = {0};
    PG_CLEANUP(pg_versions_deinit) struct pg_versions versions = {0};
    PG_AUTO_FREE struct pg_conflicts unreported = {0};
    pg_versions_list(newer, 1, &list);
    pg_versions_update(&versions, &list);
    if (list.count)
        pg_versions_remove_outdated(&versions, older, 0, &unreported);
}

static struct pg_error *merge(void *context)
{
    const struct merge_call *call = context;
    struct profgen_profile *into = call->into;
    const struct profgen_profile *from = call->from;
    if (into == from)
        return pg_error_new(PG_ERROR_USAGE, "a profile cannot be merged into itself\nread it a second time");

    PG_CLEANUP(pg_warnings_deinit) pg_warnings unreported = {0};
    struct pg_merged_kind merged = {0};
    PG_TRY(pg_merged_kind_add(&merged, into->profile->kind, into->states_kind, "the first profile", &unreported));
    PG_TRY(pg_merged_kind_add(&merged, from->profile->kind, from->states_kind, "the second", &unreported));
    into->profile->kind = merged.kind;
    into->states_kind |= from->states_kind;
    merge_gcc_profiles(into, from, call->weight);

    /* A profile that adds no counts replaces none. */
    if (call->weight)
        remove_outdated(into->profile, from->profile);
    PG_AUTO_FREE struct pg_conflicts conflicts = {0};
    pg_profile_merge(into->profile, from->profile, call->weight, &conflicts);
    if (!conflicts.count)
        return NULL;
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%" PRIu64 " functions are left out, since their probe checksums disagree; the first is "
                        "%.*s\nmerge only profiles of the same source",
                        conflicts.count, PG_STR_ARGS(pg_buffer_str(&conflicts.first)));
}

struct profgen_error *profgen_merge(struct profgen_profile *into, const struct profgen_profile *from, uint64_t weight)
{
    return pg_public_call(merge, &(struct merge_call){into, from, weight});
}
