#include "profile/versions.h"

#include "profile/removal.h"

struct version_listing {
    const struct pg_profile *profile;
    size_t input;
    size_t *ends; /* by name: the index after its version in `list`, or 0 */
    pg_version_list *list;
};

static void list_node(const struct version_listing *listing, const struct pg_node *node)
{
    const struct pg_profile *profile = listing->profile;
    if (!listing->ends[node->name]) {
        uint64_t guid = pg_name_guid(&profile->names.all.items[node->name]);
        pg_vec_push(listing->list, (struct pg_version){guid, node->checksum, listing->input, false});
        listing->ends[node->name] = listing->list->count;
    }
    struct pg_version *version = &listing->list->items[listing->ends[node->name] - 1];
    if (version->checksum == node->checksum)
        return;
    const struct pg_node *top = node->name < profile->top_by_name.count ? profile->top_by_name.items[node->name] : NULL;
    version->checksum = top && top->checksum ? top->checksum : PG_MAX(version->checksum, node->checksum);
    version->has_others = true;
}

static void list_below(const struct version_listing *listing, const struct pg_node *node)
{
    pg_node_prefetch_children(node);
    PG_EACH (child, &node->children) {
        if (child->node->checksum)
            list_node(listing, child->node);
        list_below(listing, child->node);
    }
}

void pg_versions_list(const struct pg_profile *profile, size_t input, pg_version_list *ret)
{
    if (!profile->kind.probes)
        return;
    PG_AUTO_FREE size_t *ends = pg_alloc(profile->names.all.count, sizeof *ends);
    list_below(&(struct version_listing){profile, input, ends, ret}, &profile->root);
}

bool pg_versions_update(struct pg_versions *versions, const pg_version_list *newer)
{
    bool outdates = false;
    PG_EACH (version, newer) {
        size_t known_count = versions->all.count;
        uint32_t index = pg_table_find_or_push(&versions->by_guid, version->guid, 0, &versions->all, *version);
        struct pg_version *known = &versions->all.items[index];
        outdates |= index < known_count && (known->checksum != version->checksum || known->has_others);
        *known = *version;
    }
    return outdates;
}

struct outdated_search {
    const struct pg_versions *versions;
    struct pg_profile *profile;
    size_t input;
    bool *is_counted; /* by name */
    struct pg_conflicts *found;
};

static bool is_outdated(void *context, const struct pg_node *caller, const struct pg_node *node)
{
    (void)caller;
    const struct outdated_search *search = context;
    struct pg_names *names = &search->profile->names;
    uint32_t index;
    if (!node->checksum ||
        !pg_table_find_index(&search->versions->by_guid, pg_names_guid(names, node->name), 0, &index))
        return false;
    const struct pg_version *newest = &search->versions->all.items[index];
    if (newest->input <= search->input || newest->checksum == node->checksum)
        return false;
    if (!search->is_counted[node->name] && !search->found->count++)
        pg_buffer_put(&search->found->first, pg_names_text(names, node->name));
    search->is_counted[node->name] = true;
    return true;
}

void pg_versions_remove_outdated(const struct pg_versions *versions, struct pg_profile *profile, size_t input,
                                 struct pg_conflicts *ret)
{
    PG_AUTO_FREE bool *is_counted = pg_alloc(profile->names.all.count, sizeof *is_counted);
    struct outdated_search search = {versions, profile, input, is_counted, ret};
    pg_profile_remove(profile, &(struct pg_removal){.context = &search, .removes_node = is_outdated});
}

void pg_versions_deinit(struct pg_versions *versions)
{
    free(versions->all.items);
    pg_table_deinit(&versions->by_guid);
}
