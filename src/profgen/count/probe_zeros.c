#include "profgen/count/probe_zeros.h"

#include "profgen/parts.h"
#include "profgen/symbolize/symbolizer.h"

/* A mark has this as its line, so that it sorts last, and the owner's index as its discriminator. */
#define MARK_LINE UINT32_MAX

enum { FEW_PROBES = 4, FUNCTIONS_PER_TASK = 32 };

void pg_probe_zeros_init(struct pg_probe_zeros *zeros, const struct pg_probes *probes, bool put_off)
{
    *zeros = (struct pg_probe_zeros){.probes = probes};
    if (!put_off)
        return;
    zeros->first_lines = pg_realloc(NULL, probes->owners.count, sizeof *zeros->first_lines);
    memset(zeros->first_lines, 0xff, probes->owners.count * sizeof *zeros->first_lines);
    bool index_is_taken = false;
    PG_EACH (probe, &probes->all) {
        zeros->first_lines[probe->owner] = PG_MIN(zeros->first_lines[probe->owner], pg_probe_location(probe));
        index_is_taken |= probe->index == MARK_LINE;
    }
    PG_EACH (owner, &probes->owners)
        index_is_taken |= owner->site == MARK_LINE;
    if (index_is_taken)
        pg_probe_zeros_deinit(zeros);
}

void pg_probe_zeros_deinit(struct pg_probe_zeros *zeros)
{
    free(zeros->first_lines);
    zeros->first_lines = NULL;
}

static void add_zeros(const struct pg_probes *probes, struct pg_profile *part, struct pg_node *node, uint32_t owner)
{
    const struct pg_probe *first = probes->all.items + probes->owners.items[owner].first_probe;
    for (uint32_t i = 0; i < probes->owners.items[owner].probe_count; i++)
        pg_node_line(part, node, pg_probe_location(&first[i]));
}

void pg_probe_zeros_add(const struct pg_probe_zeros *zeros, struct pg_profile *part, struct pg_node *node,
                        uint32_t owner)
{
    if (!zeros->first_lines || zeros->probes->owners.items[owner].probe_count <= FEW_PROBES) {
        add_zeros(zeros->probes, part, node, owner);
        return;
    }
    pg_node_line(part, node, zeros->first_lines[owner]);
    pg_node_line(part, node, pg_location_of(MARK_LINE, owner));
}

struct mark_replacement {
    const struct pg_probes *probes;
    const struct pg_profile_parts *parts;
};

static void replace_below(const struct pg_probes *probes, struct pg_profile *part, struct pg_node *node)
{
    while (node->lines.count && pg_location_line(pg_vec_last(&node->lines).location) == MARK_LINE)
        add_zeros(probes, part, node, pg_location_discriminator(node->lines.items[--node->lines.count].location));
    PG_EACH (child, &node->children)
        replace_below(probes, part, child->node);
}

static void replace_in_functions(void *context, unsigned worker, size_t first, size_t end)
{
    const struct mark_replacement *job = context;
    for (size_t i = first; i < end; i++)
        replace_below(job->probes, pg_profile_part(job->parts, worker), job->parts->whole->root.children.items[i].node);
}

void pg_probe_zeros_replace_marks(const struct pg_probe_zeros *zeros, struct pg_profile *profile, unsigned threads)
{
    if (!zeros->first_lines)
        return;
    PG_CLEANUP(pg_profile_parts_deinit) struct pg_profile_parts parts = {0};
    pg_profile_parts_init(&parts, profile, threads);
    struct mark_replacement job = {zeros->probes, &parts};
    pg_for_slices(threads, profile->root.children.count, FUNCTIONS_PER_TASK, replace_in_functions, &job);
}
