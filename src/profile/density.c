#include "profile/density.h"

#include "base/sort.h"
#include "profile/summary.h"

struct weight {
    uint64_t samples, lines;
    double density;
};

typedef PG_VEC(struct weight) weights;

static void weigh(const struct pg_node *node, bool with_inlinees, struct weight *ret)
{
    ret->lines += node->lines.count;
    PG_EACH (line, &node->lines)
        pg_count_add(&ret->samples, line->count);
    if (with_inlinees)
        PG_EACH (child, &node->children)
            weigh(child->node, true, ret);
}

static void weigh_children(const struct pg_node *node, bool contexts, weights *ret)
{
    PG_EACH (child, &node->children) {
        struct weight weight = {0};
        weigh(child->node, !contexts, &weight);
        if (weight.lines)
            pg_vec_push(ret,
                        (struct weight){weight.samples, weight.lines, (double)weight.samples / (double)weight.lines});
        if (contexts)
            weigh_children(child->node, true, ret);
    }
}

static bool denser(const struct weight *a, const struct weight *b, const void *context)
{
    (void)context;
    return a->density > b->density;
}

PG_DEFINE_SORT(sort_weights, struct weight, denser)

double pg_profile_density(const struct pg_profile *profile, uint64_t cutoff)
{
    PG_AUTO_FREE weights all = {0};
    weigh_children(&profile->root, profile->kind.contexts, &all);
    sort_weights(all.items, all.count, NULL);
    uint64_t total = 0, seen = 0;
    PG_EACH (weight, &all)
        pg_count_add(&total, weight->samples);

    /* In single precision, as llvm-profgen has it. */
    float goal = (float)total * (float)cutoff / (float)PG_CUTOFF_SCALE;
    double density = 0;
    for (size_t i = 0; i < all.count && (float)seen < goal; i++) {
        pg_count_add(&seen, all.items[i].samples);
        density = all.items[i].density;
    }
    return density;
}
