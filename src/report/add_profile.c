/* Adds a profile's functions, contexts and counts to a report. */
#include "report/counts.h"

/* Adds the node's entries to its function, and returns the function's index. Functions are identified by GUID, so that
 * a profile with MD5 names can be compared with one that has plain names. */
static uint32_t add_function(struct pg_report *report, struct pg_profile *profile, const struct pg_node *node)
{
    uint64_t guid = pg_names_guid(&profile->names, node->name);
    uint32_t id;
    if (!pg_table_find_index(&report->function_ids, guid, 0, &id)) {
        id = (uint32_t)report->functions.count;
        pg_vec_push(&report->functions, (struct pg_report_function){.guid = guid});
        pg_table_put_index(&report->function_ids, guid, 0, id);
    }
    struct pg_report_function *function = &report->functions.items[id];
    if (!profile->names.all.items[node->name].hashed)
        pg_report_set_name(report, function, pg_names_text(&profile->names, node->name));
    if (node->checksum)
        function->checksums[report->side_count] = node->checksum;
    pg_count_add(&function->entries[report->side_count], pg_node_entry_count(profile, node));
    return id;
}

/* Without full contexts, a total includes those of the inlinees. */
static uint64_t own_samples(const struct pg_profile *profile, const struct pg_node *node)
{
    uint64_t samples = node->total;
    if (!profile->kind.contexts)
        PG_EACH (child, &node->children)
            samples -= PG_MIN(samples, child->node->total);
    return samples;
}

static void add_children(struct pg_report *report, struct pg_profile *profile, const struct pg_node *node,
                         uint32_t parent, uint32_t depth)
{
    PG_EACH (child, &node->children) {
        if (depth && child->node->attributes & PG_DUPLICATED_INTO_BASE)
            continue; /* the same samples are also at the top level */
        uint32_t function = add_function(report, profile, child->node);
        uint32_t id;
        if (!pg_table_find_index(&report->context_ids, parent, function, &id)) {
            id = (uint32_t)report->contexts.count;
            pg_vec_push(&report->contexts, (struct pg_report_context){parent, function, depth, {0}});
            pg_table_put_index(&report->context_ids, parent, function, id);
        }
        pg_count_add(&report->contexts.items[id].self[report->side_count], own_samples(profile, child->node));
        pg_report_add_counts(report, function, child->node);
        add_children(report, profile, child->node, id, depth + 1);
    }
}

static bool has_attributes(const struct pg_node *node)
{
    PG_EACH (child, &node->children)
        if (child->node->attributes || has_attributes(child->node))
            return true;
    return false;
}

struct pg_error *pg_report_add(struct pg_report *report, struct pg_profile *profile, const char *path)
{
    const struct pg_report_side *first = &report->sides[0];
    if (report->side_count == PG_REPORT_SIDES)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "a report shows one profile, or the difference of two\nmerge the others first");
    if (report->side_count && first->kind.probes != profile->kind.probes)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s counts probes but %s counts lines, so they cannot be compared\n"
                            "make both from binaries that were built with the same flags",
                            profile->kind.probes ? path : first->path, profile->kind.probes ? first->path : path);
    PG_EACH (count, &report->counts)
        count->possible_calls = 0; /* the binary says nothing about an earlier side */
    report->sides[report->side_count] = (struct pg_report_side){
        path, profile->kind, pg_profile_density(profile, PG_DENSITY_CUTOFF, 1), has_attributes(&profile->root)};
    add_children(report, profile, &profile->root, PG_REPORT_NO_PARENT, 0);
    report->side_count++;
    return NULL;
}
