/* Seeded profiles that are large enough to be shared out among threads. */
#pragma once

#include "profile/profile.h"
#include "test.h"

static inline uint32_t random_function(struct pg_profile *profile, uint64_t *seed)
{
    PG_AUTO_FREE char *name = pg_format("_Z%u", random_below(seed, 3000));
    return pg_names_intern(&profile->names, pg_str_of(name));
}

/* Most nodes go below a recent one, which makes the tree deep and lopsided. Full contexts all hang from one function. A
 * few nodes have no samples, and a few contexts a checksum that differs from the others of their function. */
static inline void make_random_tree(struct pg_profile *profile, bool contexts, size_t size, uint64_t seed)
{
    profile->kind = (struct pg_profile_kind){.contexts = contexts, .probes = true};
    PG_AUTO_FREE pg_nodes nodes = {0};
    while (nodes.count < size) {
        struct pg_node *parent = &profile->root;
        if (nodes.count && (contexts || random_below(&seed, 8))) {
            uint32_t reach = (uint32_t)(random_below(&seed, 8) ? PG_MIN(nodes.count, 20) : nodes.count);
            parent = nodes.items[nodes.count - 1 - random_below(&seed, reach)];
        }
        struct pg_node *node =
            pg_node_child(profile, parent, pg_location_of(random_below(&seed, 3), 0), random_function(profile, &seed));
        pg_vec_push(&nodes, node);
        if (!random_below(&seed, contexts ? 3 : 50))
            continue;
        node->has_samples = true;
        node->checksum = 1 + !random_below(&seed, 20);
        node->total = random_below(&seed, 50);
        node->head = random_below(&seed, 50);
        for (uint32_t left = random_below(&seed, 4); left; left--) {
            pg_location location = pg_location_of(random_below(&seed, 9), 0);
            *pg_node_line(profile, node, location) = random_next(&seed) >> (52 + random_below(&seed, 12));
            for (uint32_t calls = random_below(&seed, 3); calls; calls--)
                *pg_node_call(profile, node, location, random_function(profile, &seed)) = calls / 2;
        }
    }
}
