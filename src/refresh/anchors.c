#include "refresh/anchors.h"

#include "profile/merge.h"
#include "refresh/match.h"

/* The only function that the build calls at the spot, or 0. */
static uint32_t sole_callee(struct pg_features features, pg_spot spot)
{
    struct pg_features there = pg_features_within(features, spot, spot);
    uint32_t callee = 0;
    PG_EACH (feature, &there) {
        if (callee || feature->flags & PG_FEATURE_CALLS_ANYTHING)
            return 0;
        callee = feature->callee;
    }
    return callee;
}

/* clang looks at the sum of all copies of a function, so each call goes to the first copy that has its probe. */
static void add_to_node(struct pg_profile *profile, const struct pg_profile_match *match, struct pg_node *node,
                        struct pg_table *done)
{
    struct pg_pair pair = pg_match_pair(match, node->name);
    if (pair.fate != PG_FATE_SAME_NAME || match->functions[node->name].is_changed ||
        !pg_has_comparable_spots(&match->pairing.comparison, node->name, pair.partner))
        return;
    struct pg_features profiled = pg_features_of(&match->profiled, node->name);
    struct pg_features built = pg_features_of(&match->built.shapes, pair.partner);
    PG_EACH (line, &node->lines) {
        pg_spot spot = pg_spot_of(pg_location_line(line->location), 0);
        uint32_t callee = sole_callee(built, spot);
        if (!callee || pg_features_within(profiled, spot, spot).count > 1 || pg_table_get(done, node->name, spot))
            continue;
        pg_table_put(done, node->name, spot, true);
        pg_node_call(profile, node, line->location,
                     pg_names_intern(&profile->names, pg_names_text(&match->built.names, callee)));
    }
}

struct pg_error *pg_add_cold_calls(struct pg_profile *profile, const pg_target_build *sampled, unsigned threads)
{
    if (!profile->kind.probes || pg_profile_has_hashes(profile))
        return NULL;
    PG_CLEANUP(pg_match_deinit) struct pg_profile_match match = {0};
    PG_TRY(pg_match_init(&match, profile, sampled, threads));
    PG_AUTO_FREE pg_nodes nodes = {0};
    pg_profile_nodes(profile, &nodes);
    PG_CLEANUP(pg_table_deinit) struct pg_table done = {0};
    PG_EACH (node, &nodes)
        add_to_node(profile, &match, *node, &done);
    return NULL;
}

bool pg_has_cold_calls(const struct pg_shapes *profiled)
{
    PG_EACH (feature, &profiled->features)
        if (feature->callee && !feature->flags)
            return true;
    return false;
}
