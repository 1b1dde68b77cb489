#include "refresh/profile_shapes.h"

#include "profile/count_changes.h"

static void add_node(struct pg_shapes *shapes, const struct pg_profile *profile, const struct pg_node *node)
{
    pg_node_prefetch_children(node);
    pg_shapes_add_checksum(shapes, node->name, node->checksum);
    pg_count_add(&shapes->all.items[node->name].weight, pg_node_line_sum(node));
    PG_EACH (line, &node->lines)
        pg_shapes_add_feature(shapes, (struct pg_feature){node->name, pg_spot_in_profile(profile, line->location), 0,
                                                          line->count ? PG_FEATURE_RAN : 0});
    PG_EACH (call, &node->calls) {
        pg_shapes_add(shapes, call->name);
        pg_shapes_add_feature(shapes, (struct pg_feature){node->name, pg_spot_in_profile(profile, call->location),
                                                          call->name, call->count ? PG_FEATURE_RAN : 0});
    }
    PG_EACH (child, &node->children) {
        const struct pg_node *callee = child->node;
        uint32_t flags = PG_FEATURE_INLINED | (callee->total || !callee->has_samples ? PG_FEATURE_RAN : 0);
        pg_shapes_add_feature(
            shapes, (struct pg_feature){node->name, pg_spot_in_profile(profile, callee->site), callee->name, flags});
        add_node(shapes, profile, callee);
    }
}

void pg_shapes_of_profile(struct pg_shapes *shapes, struct pg_profile *profile)
{
    shapes->names = &profile->names;
    shapes->gcc = &profile->gcc;
    PG_EACH (child, &profile->root.children)
        add_node(shapes, profile, child->node);
    pg_shapes_finish(shapes);
}
