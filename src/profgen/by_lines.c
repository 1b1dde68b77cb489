/* Profiles keyed by source line. */
#include "profgen/generator.h"
#include "profgen/totals.h"

/* A line ran as often as its most frequent instruction. */
static void count_line(struct pg_generator *generator, struct pg_node *node, pg_location location, uint64_t count)
{
    if (!generator->frames.whole_discriminators)
        count = pg_count_times(count, pg_discriminator_factor(pg_location_discriminator(location)));
    uint64_t *line = pg_node_line(generator->profile, node, pg_base_location(&generator->frames, location));
    *line = PG_MAX(*line, count);
}

static void count_call(struct pg_generator *generator, struct pg_node *node, pg_location location, uint32_t callee,
                       uint64_t count)
{
    pg_count_add(pg_node_call(generator->profile, node, pg_base_location(&generator->frames, location), callee), count);
}

static struct pg_place source_of_branch(struct pg_generator *generator, const struct pg_counter *branch)
{
    return branch->from == PG_EXTERNAL ? (struct pg_place){0} : pg_source_at(&generator->sources, branch->from).place;
}

static void count_head(struct pg_generator *generator, struct pg_node *caller, pg_location site, uint32_t callee,
                       uint64_t count)
{
    struct pg_node *node = pg_node_child(generator->profile, caller, site, callee);
    node->has_samples = true;
    pg_count_add(&node->head, count);
}

void pg_count_flat_lines(struct pg_generator *generator)
{
    PG_EACH (range, &generator->counters.ranges.summed)
        pg_generator_account_lines(generator, range, true);
    struct pg_node_map map = {generator->profile, &generator->frames, &generator->frames.inline_stacks, true, {0}};
    struct pg_place last = {0};
    struct pg_node *node = NULL;
    pg_generator_cover_functions(generator);
    PG_EACH (run, &generator->coverage.runs) {
        for (run->start = pg_code_search(&generator->binary->code, run->start); run->start < run->end;) {
            struct pg_piece piece = pg_sources_take(&generator->sources, run);
            if (!piece.place.name)
                continue;
            if (!node || piece.place.callers != last.callers || piece.place.name != last.name)
                node = pg_node_below(&map, piece.place.callers, piece.place.name);
            last = piece.place;
            pg_count_add(&node->total, pg_count_times(run->count, piece.bytes));
            count_line(generator, node, piece.place.location, run->count);
        }
    }
    struct pg_counter_slice branches = pg_counters_in(&generator->counters.branches, 0);
    PG_EACH (branch, &branches) {
        uint32_t callee = pg_generator_callee(generator, branch->to);
        if (!callee)
            continue;
        struct pg_place place = source_of_branch(generator, branch);
        if (place.name)
            count_call(generator, pg_node_below(&map, place.callers, place.name), place.location, callee,
                       branch->count);
        count_head(generator, &generator->profile->root, 0, callee, branch->count);
    }
    free((void *)map.nodes.items);
    pg_flat_profile_total(generator->profile, generator->options->update_totals);
}

static void count_context_ranges(struct pg_generator *generator, struct pg_node *node, struct pg_counter_slice ranges)
{
    pg_coverage_sum(&generator->coverage, ranges);
    PG_EACH (run, &generator->coverage.runs) {
        for (run->start = pg_code_search(&generator->binary->code, run->start); run->count && run->start < run->end;) {
            struct pg_piece piece = pg_sources_take(&generator->sources, run);
            if (!piece.place.name)
                continue;
            node->attributes |= piece.place.callers ? PG_WAS_INLINED : 0;
            pg_count_add(&node->total, pg_count_times(run->count, piece.instructions));
            count_line(generator, node, piece.place.location, run->count);
        }
    }
}

static void count_context_branches(struct pg_generator *generator, struct pg_node *node,
                                   struct pg_counter_slice branches)
{
    PG_EACH (branch, &branches) {
        struct pg_place place = node->parent ? source_of_branch(generator, branch) : (struct pg_place){0};
        node->attributes |= place.callers ? PG_WAS_INLINED : 0;
        uint32_t callee = pg_generator_callee(generator, branch->to);
        if (callee && place.name)
            count_call(generator, node, place.location, callee, branch->count);

        /* llvm-profgen files the head under the whole discriminator, beside the context that has its base. */
        if (callee)
            count_head(generator, node, place.location, callee, branch->count);
    }
}

/* No branch enters an inlined function, so its callers learn of it from its own lines. */
static void infer_calls(struct pg_generator *generator, struct pg_node *node)
{
    struct pg_profile *profile = generator->profile;
    pg_node_prefetch_children(node);
    PG_EACH (child, &node->children) {
        struct pg_node *callee = child->node;
        infer_calls(generator, callee);
        if (callee->has_samples && !callee->head && node->parent) {
            uint64_t count = pg_node_entry_count(profile, callee);
            count = count ? count : !callee->lines.count;
            node->has_samples = true;
            pg_count_add(pg_node_call(profile, node, callee->site, callee->name), count);
            pg_count_add(pg_node_line(profile, node, callee->site), count);
            pg_count_add(&node->total, count);
        }
        if (generator->options->update_totals)
            pg_node_total_from_lines(callee);
        pg_node_raise_call_sites(callee);
    }
}

void pg_count_context_lines(struct pg_generator *generator)
{
    const struct pg_counters *counters = &generator->counters;
    struct pg_node_map map = {generator->profile, &generator->frames, &counters->contexts, false, {0}};
    count_context_branches(generator, &generator->profile->root, pg_counters_in(&counters->branches, 0));
    for (size_t context = 1; context < counters->contexts.nodes.count; context++) {
        if (!pg_counters_used(counters, context))
            continue;
        struct pg_trie_node last = counters->contexts.nodes.items[context];
        struct pg_node *node = pg_node_below(&map, last.parent, generator->frames.all.items[last.label].name);
        node->has_samples = true;
        count_context_ranges(generator, node, pg_counters_in(&counters->ranges, context));
        count_context_branches(generator, node, pg_counters_in(&counters->branches, context));
    }
    free((void *)map.nodes.items);
    infer_calls(generator, &generator->profile->root);
}
