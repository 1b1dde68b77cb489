#include "refresh/match.h"

#include "base/threads.h"
#include "refresh/profile_shapes.h"

enum { FUNCTIONS_PER_TASK = 64 };

static void align_function(struct pg_profile_match *match, uint32_t function, uint32_t partner)
{
    const struct pg_shape_comparison *comparison = &match->pairing.comparison;
    if (pg_is_unchanged(comparison, function, partner))
        return;
    const struct pg_shape *shape = &match->profiled.all.items[function];
    struct pg_function_match *result = &match->functions[function];
    pg_spot *spots = match->spots + shape->first;
    result->likeness = pg_align(comparison, function, partner, spots).percent;
    result->is_changed = shape->checksum && !pg_shapes_have_checksum(&match->built.shapes, partner, shape->checksum);
    for (uint32_t i = 0; i < shape->count; i++)
        result->is_changed |= spots[i] != match->profiled.features.items[shape->first + i].spot;
}

static void align_functions(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    struct pg_profile_match *match = context;
    for (size_t function = first; function < end; function++)
        if (match->pairing.pairs[function].partner)
            align_function(match, (uint32_t)function, match->pairing.pairs[function].partner);
}

static void match_shapes(struct pg_profile_match *match, unsigned threads)
{
    const struct pg_profile *profile = match->profile;
    size_t count = match->profiled.all.count;
    PG_AUTO_FREE uint32_t *same_names = pg_alloc(count, sizeof *same_names);
    for (uint32_t name = 1; name < profile->names.all.count; name++)
        same_names[name] = pg_built_program_find(&match->built, profile, name);
    pg_pairing_init(&match->pairing, &match->profiled, &match->built.shapes, profile->kind, same_names);
    match->functions = pg_alloc(count, sizeof *match->functions);
    match->spots = pg_alloc(match->profiled.features.count + 1, sizeof *match->spots);
    pg_for_slices(threads, count, FUNCTIONS_PER_TASK, align_functions, match);
}

void pg_match_init_built(struct pg_profile_match *match, struct pg_profile *profile, unsigned threads)
{
    match->profile = profile;
    pg_shapes_of_profile(&match->profiled, profile);
    match_shapes(match, threads);
}

struct pg_error *pg_match_init(struct pg_profile_match *match, struct pg_profile *profile,
                               const pg_target_build *target, unsigned threads)
{
    threads = PG_MAX(threads, 1);
    match->profile = profile;
    pg_shapes_of_profile(&match->profiled, profile);
    PG_TRY(pg_target_build_check_unchanged(target, pg_built_program_read(&match->built, profile, &match->profiled,
                                                                         target->items, target->count, threads)));
    match_shapes(match, threads);
    return NULL;
}

void pg_match_deinit(struct pg_profile_match *match)
{
    pg_shapes_deinit(&match->profiled);
    pg_built_program_deinit(&match->built);
    pg_pairing_deinit(&match->pairing);
    free(match->functions);
    free(match->spots);
}

bool pg_match_location(const struct pg_profile_match *match, const struct pg_node *node, pg_location location,
                       uint32_t callee, pg_location *ret)
{
    *ret = location;
    if (!match->functions[node->name].is_changed)
        return true;
    const struct pg_feature *feature = pg_features_find(pg_features_of(&match->profiled, node->name),
                                                        pg_spot_in_profile(match->profile, location), callee);
    if (!feature)
        return true;
    pg_spot spot = match->spots[feature - match->profiled.features.items];
    uint32_t mask = pg_base_discriminator_mask(match->profile);
    *ret = pg_location_of(pg_spot_line(spot),
                          (pg_location_discriminator(location) & ~mask) | (pg_spot_discriminator(spot) & mask));
    return spot != PG_NO_SPOT;
}

bool pg_match_has_other_checksum(const struct pg_profile_match *match, const struct pg_node *node)
{
    uint32_t partner = pg_match_pair(match, node->name).partner;
    return node->checksum && match->built.shapes.all.items[partner].checksum &&
           !pg_shapes_have_checksum(&match->built.shapes, partner, node->checksum);
}

uint64_t pg_match_checksum(const struct pg_profile_match *match, const struct pg_node *node)
{
    bool is_renewed = node->checksum && match->functions[node->name].is_changed;
    return is_renewed ? match->built.shapes.all.items[pg_match_pair(match, node->name).partner].checksum
                      : node->checksum;
}
