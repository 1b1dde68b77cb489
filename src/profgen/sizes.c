#include "profgen/sizes.h"

static uint32_t add_child(struct pg_sizes *sizes, uint32_t parent, pg_location site, uint32_t name)
{
    uint64_t order = pg_child_order(sizes->generator->profile, site, name);
    uint32_t child = pg_table_get(&sizes->children, order, parent);
    if (child)
        return child;
    child = (uint32_t)sizes->nodes.count;
    pg_vec_push(&sizes->nodes, (struct pg_size_node){0});
    pg_table_put(&sizes->children, order, parent, child);
    struct pg_size_node *node = &sizes->nodes.items[parent];
    if (!node->first_child || order < node->first_order) {
        node->first_child = child;
        node->first_order = order;
    }
    return child;
}

static void add_bytes(struct pg_sizes *sizes, uint32_t node, uint32_t bytes)
{
    sizes->nodes.items[node].bytes += bytes;
    sizes->nodes.items[node].known = true;
}

static uint32_t node_of_place(struct pg_sizes *sizes, struct pg_table *known, struct pg_place place)
{
    const struct pg_frames *frames = &sizes->generator->frames;
    uint32_t node = pg_table_get(known, place.callers, place.name);
    if (node)
        return node;
    node = add_child(sizes, 0, 0, place.name);
    for (uint32_t at = place.callers; at; at = frames->inline_stacks.nodes.items[at].parent) {
        const struct pg_frame *frame = &frames->all.items[frames->inline_stacks.nodes.items[at].label];
        pg_location probe = pg_location_of(pg_discriminator_probe_index(pg_location_discriminator(frame->location)), 0);
        node = add_child(sizes, node, sizes->generator->by_probes ? probe : frame->location, frame->name);
    }
    pg_table_put(known, place.callers, place.name, node);
    return node;
}

static void measure_range(struct pg_sizes *sizes, struct pg_table *known, struct pg_range range)
{
    const struct pg_code *code = &sizes->generator->binary->code;
    struct pg_run run = {pg_code_search(code, range.start), range.end, 0};
    struct pg_place last = {0};
    uint32_t node = 0;
    while (run.start < run.end) {
        struct pg_piece piece = pg_sources_take(&sizes->generator->sources, &run);
        if (piece.place.callers != last.callers || piece.place.name != last.name)
            node = piece.place.name ? node_of_place(sizes, known, piece.place) : 0;
        last = piece.place;
        add_bytes(sizes, node, (uint32_t)piece.bytes);
    }
}

/* An inlined call that has probes but no code was optimised away, and is known to cost nothing. */
static void add_free_inlinees(struct pg_sizes *sizes)
{
    const struct pg_generator *generator = sizes->generator;
    const struct pg_probe_owner *owners = generator->probes.owners.items;
    PG_AUTO_FREE uint32_t *last_records = pg_alloc(generator->profile->names.all.count, sizeof *last_records);
    for (uint32_t i = 0; i < generator->probes.owners.count; i++)
        if (owners[i].parent == PG_NO_OWNER)
            last_records[owners[i].name] = i;
    bool wanted = false;
    for (uint32_t i = 0; i < generator->probes.owners.count; i++) {
        if (owners[i].parent == PG_NO_OWNER) {
            const struct pg_function *function = pg_functions_named(&generator->functions, owners[i].name);
            wanted = function && function->sampled && last_records[owners[i].name] == i;
        }
        if (!wanted || !owners[i].probe_count || !owners[i].name)
            continue;
        uint32_t node = add_child(sizes, 0, 0, owners[i].name);
        for (const struct pg_probe_owner *at = &owners[i]; at->parent != PG_NO_OWNER; at = &owners[at->parent])
            node = add_child(sizes, node, pg_location_of(at->site, 0), owners[at->parent].name);
        add_bytes(sizes, node, 0);
    }
}

void pg_sizes_init(struct pg_sizes *sizes, struct pg_generator *generator)
{
    *sizes = (struct pg_sizes){.generator = generator};
    pg_vec_extend(&sizes->nodes, 1);
    struct pg_table known = {0};
    PG_EACH (function, &generator->functions.all) {
        struct pg_range_slice ranges = pg_ranges_of_function(&generator->functions, function);
        if (function->sampled)
            PG_EACH (range, &ranges)
                measure_range(sizes, &known, *range);
    }
    pg_table_deinit(&known);
    add_free_inlinees(sizes);
}

void pg_sizes_deinit(struct pg_sizes *sizes)
{
    free(sizes->nodes.items);
    pg_table_deinit(&sizes->children);
}

uint32_t pg_sizes_of(const struct pg_sizes *sizes, const struct pg_node *context)
{
    const struct pg_size_node *nodes = sizes->nodes.items;
    uint32_t at = 0, found = 0;
    for (pg_location site = 0; context->parent; site = context->site, context = context->parent) {
        uint32_t child =
            pg_table_get(&sizes->children, pg_child_order(sizes->generator->profile, site, context->name), at);
        if (!child)
            break;
        at = child;
        found = nodes[at].known ? at : found;
    }
    while (!found && (at = nodes[at].first_child))
        found = nodes[at].known ? at : 0;
    return found ? nodes[found].bytes : 0;
}
