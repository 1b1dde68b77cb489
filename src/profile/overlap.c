#include "profile/overlap.h"

#include <math.h>

#include "profile/merge.h"
#include "profile/outline.h"

struct comparison {
    struct pg_profile *profiles[2];
    struct pg_overlap *overlap;
    unsigned threads;
    double samples[2], common_samples; /* not integers, whose saturated sums would distort the shares */
};

/* What the lines that both sides of a function have add up to. */
struct matched_lines {
    double samples[2], distance, common;
};

static double share(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static double samples_of(const struct pg_profile *profile, const struct pg_node *node)
{
    double sum = 0;
    PG_EACH (line, &node->lines)
        sum += (double)line->count;
    if (!profile->kind.contexts)
        PG_EACH (child, &node->children)
            sum += samples_of(profile, child->node);
    return sum;
}

/* The child of `parent`, in the other profile, that stands for a node of this side. */
static const struct pg_node *counterpart(struct comparison *comparison, int side, const struct pg_node *node,
                                         const struct pg_node *parent)
{
    struct pg_profile *other = comparison->profiles[!side];
    const struct pg_name *name = &comparison->profiles[side]->names.all.items[node->name];
    if (!parent)
        return NULL;
    uint32_t id =
        name->hashed ? pg_names_intern_guid(&other->names, name->guid) : pg_names_find(&other->names, name->text);
    return id ? pg_node_find(other, parent, node->site, id) : NULL;
}

static void match_lines(struct comparison *comparison, const struct pg_node *base, const struct pg_node *test,
                        const double samples[2], struct matched_lines *matched)
{
    PG_EACH (line, &base->lines) {
        const struct pg_line *other = pg_node_find_line(test, line->location);
        if (!other)
            continue;
        double in_base = (double)line->count, in_test = (double)other->count;
        matched->samples[PG_BASE] += in_base;
        matched->samples[PG_TEST] += in_test;
        matched->common += PG_MIN(in_base, in_test);
        matched->distance += fabs(share(in_base, samples[PG_BASE]) - share(in_test, samples[PG_TEST]));
    }
    if (comparison->profiles[PG_BASE]->kind.contexts)
        return;
    PG_EACH (child, &base->children) {
        const struct pg_node *other = counterpart(comparison, PG_BASE, child->node, test);
        if (other)
            match_lines(comparison, child->node, other, samples, matched);
    }
}

static void compare_function(struct comparison *comparison, struct pg_overlap_function *function)
{
    double samples[2] = {0};
    for (int side = 0; side < 2; side++) {
        if (function->nodes[side])
            samples[side] = samples_of(comparison->profiles[side], function->nodes[side]);
        function->shares[side] = share(samples[side], comparison->samples[side]);
    }
    if (function->nodes[PG_BASE] && function->nodes[PG_TEST]) {
        struct matched_lines matched = {0};
        match_lines(comparison, function->nodes[PG_BASE], function->nodes[PG_TEST], samples, &matched);
        for (int side = 0; side < 2; side++)
            matched.distance += share(fmax(samples[side] - matched.samples[side], 0), samples[side]);
        function->similarity =
            fmax(1 - matched.distance / 2, 0) * (1 - fabs(function->shares[PG_BASE] - function->shares[PG_TEST]));
        comparison->common_samples += matched.common;
    }
    function->loss = (1 - function->similarity) * (function->shares[PG_BASE] + function->shares[PG_TEST]) / 2;
}

/* Lists the functions of one side with their counterparts, except those that the base has listed already. */
static struct pg_error *pair_functions(struct comparison *comparison, int side)
{
    struct pg_overlap *overlap = comparison->overlap;
    PG_AUTO_OUTLINE struct pg_outline outline = {0};
    PG_TRY(pg_outline_init(&outline, comparison->profiles[side], comparison->threads));
    PG_AUTO_FREE const struct pg_node **others = (const struct pg_node **)pg_alloc(PG_MAX_DEPTH + 1, sizeof *others);
    others[0] = &comparison->profiles[!side]->root;
    PG_EACH (entry, &outline.entries) {
        const struct pg_node *other = counterpart(comparison, side, entry->node, others[entry->depth]);
        others[entry->depth + 1] = other;
        if (!entry->is_function)
            continue;
        comparison->samples[side] += samples_of(comparison->profiles[side], entry->node);
        bool common = other && other->has_samples;
        if (common && side == PG_TEST)
            continue;
        struct pg_overlap_function function = {0};
        function.nodes[side] = entry->node;
        function.nodes[!side] = common ? other : NULL;
        pg_vec_push(&overlap->functions, function);
        ++*(common ? &overlap->common_functions : &overlap->unique_functions[side]);
    }
    return NULL;
}

PG_DEFINE_SORT_BY(sort_by_loss, struct pg_overlap_function, a->loss > b->loss)

struct pg_error *pg_overlap_of(struct pg_profile *base, struct pg_profile *test, unsigned threads,
                               struct pg_overlap *ret)
{
    if (pg_profile_has_hashes(base) || pg_profile_has_hashes(test)) {
        pg_profile_hash_names(base);
        pg_profile_hash_names(test);
    }
    struct comparison comparison = {.profiles = {base, test}, .overlap = ret, .threads = threads};
    PG_TRY(pair_functions(&comparison, PG_BASE));
    PG_TRY(pair_functions(&comparison, PG_TEST));
    for (int side = 0; side < 2; side++)
        ret->samples[side] = comparison.samples[side] < 0x1p64 ? (uint64_t)comparison.samples[side] : UINT64_MAX;
    double loss = 0, all_samples = comparison.samples[PG_BASE] + comparison.samples[PG_TEST];
    PG_EACH (function, &ret->functions) {
        compare_function(&comparison, function);
        loss += function->loss;
    }
    ret->similarity = ret->samples[PG_BASE] && ret->samples[PG_TEST] ? fmax(1 - loss, 0) : 0;
    ret->sample_overlap = share(comparison.common_samples, all_samples - comparison.common_samples);
    sort_by_loss(ret->functions.items, ret->functions.count);
    return NULL;
}
