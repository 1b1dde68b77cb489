#include "profgen/count/context_probes.h"

#include "base/assert.h"
#include "profgen/context/nodes.h"
#include "profgen/symbolize/symbolizer.h"

/* No branch enters an inlined function, so the count of its entry probe stands for the call in its caller. */
struct inlined_entries {
    uint64_t count;
    uint64_t caller_checksum;
};

struct probe_counting {
    const struct pg_probes *probes;
    const struct pg_probe_zeros *zeros;
    const struct pg_counters *counters;
    struct inlined_entries *entries; /* by context */
};

static void add_to_line(const struct pg_node_draft *draft, pg_location location, uint64_t count)
{
    pg_count_add(pg_node_line(draft->part, draft->node, location), count);
    pg_count_add(&draft->node->total, count);
}

static void note_owner(struct pg_node *node, const struct pg_probe_owner *owner)
{
    node->has_samples = true;
    node->checksum = owner->checksum;
    node->attributes |= owner->parent != PG_NO_OWNER ? PG_WAS_INLINED : 0;
}

static void count_blocks(const struct probe_counting *counting, const struct pg_node_draft *draft)
{
    const struct pg_probes *probes = counting->probes;
    const struct pg_probe_owner *last_owner = NULL;
    struct pg_counter_slice ranges = pg_counters_in(&counting->counters->ranges, draft->context);
    PG_EACH (range, &ranges) {
        for (uint32_t at = range->from; at <= range->to; at++) {
            const struct pg_probe *probe = pg_probe_before(probes, at, PG_EXTERNAL);
            if (probe->type != PG_PROBE_BLOCK)
                continue;
            const struct pg_probe_owner *owner = &probes->owners.items[probe->owner];
            PG_ASSERT(owner);
            if (owner != last_owner) {
                note_owner(draft->node, owner);
                pg_probe_zeros_add(counting->zeros, draft->part, draft->node, probe->owner);
                last_owner = owner;
            }
            add_to_line(draft, pg_probe_location(probe), range->count);
            if (probe->index != PG_ENTRY_PROBE)
                continue;
            pg_count_add(&draft->node->head, range->count);
            if (owner->parent != PG_NO_OWNER) {
                pg_count_add(&counting->entries[draft->context].count, range->count);
                counting->entries[draft->context].caller_checksum = probes->owners.items[owner->parent].checksum;
            }
        }
    }
}

static void count_calls(const struct probe_counting *counting, const struct pg_node_draft *draft)
{
    struct pg_counter_slice calls = pg_counters_in(&counting->counters->branches, draft->context);
    PG_EACH (call, &calls) {
        const struct pg_probe *probe = pg_probe_before(counting->probes, call->from, PG_EXTERNAL);
        note_owner(draft->node, &counting->probes->owners.items[probe->owner]);
        add_to_line(draft, pg_location_of(probe->index, 0), call->count);
        if (call->to)
            pg_count_add(pg_node_call(draft->part, draft->node, pg_probe_location(probe), call->to), call->count);
    }
}

static void fill_by_probes(void *context, const struct pg_node_draft *draft)
{
    const struct probe_counting *counting = context;
    struct pg_node *node = draft->node;
    if (!draft->context)
        return;
    count_blocks(counting, draft);
    count_calls(counting, draft);
    for (uint32_t i = 0; i < node->children.count; i++) {
        struct inlined_entries entries = counting->entries[draft->child_contexts[i]];
        if (!entries.count)
            continue;
        node->checksum = entries.caller_checksum;
        pg_draft_add_inlined_call(draft, node->children.items[i].node, entries.count);
    }
}

void pg_count_context_probes(struct pg_profile *profile, const struct pg_probe_zeros *zeros,
                             const struct pg_counters *counters, unsigned threads, struct pg_context_list *list)
{
    PG_AUTO_FREE struct inlined_entries *entries = pg_alloc(pg_counters_context_count(counters), sizeof *entries);
    struct probe_counting counting = {zeros->probes, zeros, counters, entries};
    pg_build_context_nodes(profile, counters, threads, fill_by_probes, &counting, list);
}
