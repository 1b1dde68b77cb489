/* Profiles keyed by pseudo-probe. */
#include "profgen/generator.h"
#include "profgen/tail_calls.h"
#include "profgen/totals.h"

enum { ENTRY_PROBE = 1 };

static pg_location location_of(const struct pg_probe *probe)
{
    return pg_location_of(probe->index, probe->discriminator);
}

static const struct pg_probe *probe_before(const struct pg_probes *probes, size_t at, uint32_t end)
{
    return at < probes->by_pc.count && probes->by_pc.items[at].key < end
               ? &probes->all.items[probes->by_pc.items[at].value]
               : NULL;
}

static struct pg_node *inlinee_of(struct pg_generator *generator, struct pg_node_map *map, struct pg_node **by_owner,
                                  const struct pg_probe *probe)
{
    if (!by_owner[probe->owner]) {
        struct pg_place place = pg_probe_place(generator, probe);
        struct pg_node *node = by_owner[probe->owner] = pg_node_below(map, place.callers, place.name);
        const struct pg_probe_owner *owners = generator->probes.owners.items;
        for (uint32_t at = probe->owner; node->parent; node = node->parent, at = owners[at].parent)
            node->checksum = owners[at].checksum;
    }
    return by_owner[probe->owner];
}

/* A range is kept if it starts in a function that has probes, even if it passes none of them. */
static void account_ranges(struct pg_generator *generator)
{
    const struct pg_functions *functions = &generator->functions;
    PG_AUTO_FREE bool *has_probes = pg_alloc(functions->all.count, sizeof *has_probes);
    PG_EACH (part, &functions->by_start)
        if (probe_before(&generator->probes, pg_probes_from(&generator->probes, part->range.start), part->range.end))
            has_probes[part->function] = true;
    const struct pg_function_range *part = NULL;
    PG_EACH (range, &generator->counters.ranges.summed) {
        part = pg_functions_range_near(functions, part, range->from);
        if (part && has_probes[part->function])
            pg_count_add(&generator->ledgers.ranges.kept, range->count);
        else
            pg_ledger_drop(&generator->ledgers.ranges, PG_DROP_NO_PROBES, range->count);
    }
}

void pg_count_flat_probes(struct pg_generator *generator)
{
    account_ranges(generator);
    const struct pg_probes *probes = &generator->probes;
    struct pg_profile *profile = generator->profile;
    struct pg_node_map map = {profile, &generator->frames, &generator->frames.inline_stacks, true, {0}};
    PG_AUTO_FREE struct pg_node **by_owner = (struct pg_node **)pg_alloc(probes->owners.count, sizeof *by_owner);
    pg_generator_cover_functions(generator);
    PG_EACH (run, &generator->coverage.runs) {
        const struct pg_probe *probe;
        for (size_t at = pg_probes_from(probes, run->start); (probe = probe_before(probes, at, run->end)); at++) {
            struct pg_node *node = inlinee_of(generator, &map, by_owner, probe);
            pg_count_add(&node->total, run->count);
            pg_count_add(pg_node_line(profile, node, location_of(probe)), run->count);
            pg_count_add(&node->head, probe->index == ENTRY_PROBE ? run->count : 0);
        }
    }
    struct pg_counter_slice branches = pg_counters_in(&generator->counters.branches, 0);
    PG_EACH (branch, &branches) {
        const struct pg_probe *probe = pg_probes_call_at(probes, branch->from);
        uint32_t callee = probe ? pg_generator_callee(generator, branch->to) : 0;
        if (callee)
            pg_count_add(pg_node_call(profile, inlinee_of(generator, &map, by_owner, probe),
                                      pg_location_of(probe->index, 0), callee),
                         branch->count);
    }
    free((void *)map.nodes.items);
    pg_flat_profile_total(profile, generator->options->update_totals);
}

struct known_context {
    struct pg_node *node;
    uint32_t filled_from; /* the last owner that gave it zeros, plus one */
};

struct known_owner {
    uint32_t stamp, context;
};

struct counting {
    struct pg_generator *generator;
    struct pg_tail_calls tails;
    struct pg_trie contexts;
    struct pg_context_builder builder;
    struct pg_node_map map;
    struct known_owner *by_owner;
    PG_VEC(struct known_context) by_context;
    struct pg_table call_stacks; /* from a call's pc to its inline stack, plus one */
    pg_u32s jumps;

    /* The stack at hand: its last call and its frames; and the tail calls after it that the builder has. */
    uint32_t call;
    size_t frame_count;
    uint32_t tail_path;
    const struct pg_function_range *part;
    bool begun;
};

/* 0 for a call without a probe. */
static uint32_t inline_stack_of_call(struct counting *counting, uint32_t pc)
{
    uint32_t number = pg_table_get(&counting->call_stacks, pc, 0);
    if (!number) {
        const struct pg_probe *probe = pg_probes_call_at(&counting->generator->probes, pc);
        number = probe
                     ? pg_inline_stack_at(&counting->generator->frames, pg_probe_place(counting->generator, probe)) + 1
                     : 1;
        pg_table_put(&counting->call_stacks, pc, 0, number);
    }
    return number - 1;
}

static void add_call(struct counting *counting, uint32_t pc)
{
    uint32_t inline_stack = inline_stack_of_call(counting, pc);
    if (inline_stack)
        pg_context_extend(&counting->builder, &counting->builder.outer, inline_stack);
    else
        pg_vec_push(&counting->builder.outer, PG_FRAME_CUT);
}

static uint32_t tail_path_to(struct counting *counting, uint32_t pc)
{
    const struct pg_functions *functions = &counting->generator->functions;
    if (counting->call == PG_EXTERNAL || !counting->tails.jumps.count)
        return 0;
    const struct pg_function_range *part = counting->part = pg_functions_range_near(functions, counting->part, pc);
    return part ? pg_tail_calls_between(&counting->tails, counting->call, &functions->all.items[part->function]) : 0;
}

static void add_tail_calls(struct counting *counting, uint32_t path)
{
    counting->builder.outer.count = counting->frame_count;
    counting->jumps.count = 0;
    pg_trie_path(&counting->tails.paths, path, &counting->jumps);
    PG_EACH (jump, &counting->jumps)
        add_call(counting, *jump);
}

static struct known_context *context_of(struct counting *counting, const struct pg_probe *probe)
{
    uint32_t path = tail_path_to(counting, probe->pc);
    if (!counting->begun || path != counting->tail_path) {
        add_tail_calls(counting, path);
        pg_context_begin(&counting->builder);
        counting->tail_path = path;
        counting->begun = true;
    }
    struct known_owner *known = &counting->by_owner[probe->owner];
    if (known->stamp == counting->builder.stamp)
        return &counting->by_context.items[known->context];

    const struct pg_probe_owner *owner = &counting->generator->probes.owners.items[probe->owner];
    uint32_t callers = pg_context_of(&counting->builder, counting->generator->owner_callers.items[probe->owner]);
    uint32_t id =
        pg_trie_child(&counting->contexts, callers, pg_frame_id(&counting->generator->frames, owner->name, 0));
    *known = (struct known_owner){counting->builder.stamp, id};
    pg_vec_extend(&counting->by_context, id + (size_t)1);
    struct known_context *context = &counting->by_context.items[id];
    if (!context->node)
        context->node = pg_node_below(&counting->map, callers, owner->name);
    context->node->has_samples = true;
    context->node->checksum = owner->checksum;
    context->node->attributes |= owner->parent != PG_NO_OWNER ? PG_WAS_INLINED : 0;
    return context;
}

/* A zero tells the compiler that a probe's code exists and did not run. */
static void fill_zeros(struct counting *counting, struct known_context *context, uint32_t index)
{
    const struct pg_probes *probes = &counting->generator->probes;
    const struct pg_probe_owner *owner = &probes->owners.items[index];
    struct pg_profile *profile = counting->generator->profile;
    if (!context->node->lines.count)
        pg_node_reserve_lines(profile, context->node, owner->probe_count);
    for (uint32_t i = 0; i < owner->probe_count; i++)
        pg_node_line(profile, context->node, location_of(&probes->all.items[owner->first_probe + i]));
    context->filled_from = index + 1;
}

static void add_to_line(struct pg_profile *profile, struct pg_node *node, pg_location location, uint64_t count)
{
    pg_count_add(pg_node_line(profile, node, location), count);
    pg_count_add(&node->total, count);
}

static void count_block(struct counting *counting, const struct pg_probe *probe, uint64_t count)
{
    struct pg_profile *profile = counting->generator->profile;
    struct known_context *context = context_of(counting, probe);
    struct pg_node *node = context->node, *caller = node->parent;
    if (context->filled_from != probe->owner + 1)
        fill_zeros(counting, context, probe->owner);
    add_to_line(profile, node, location_of(probe), count);
    if (probe->index != ENTRY_PROBE)
        return;
    pg_count_add(&node->head, count);

    /* No branch enters an inlined function, so its entry stands for the call. */
    const struct pg_probe_owner *owners = counting->generator->probes.owners.items;
    if (owners[probe->owner].parent != PG_NO_OWNER && caller->parent) {
        caller->has_samples = true;
        caller->checksum = owners[owners[probe->owner].parent].checksum;
        add_to_line(profile, caller, node->site, count);
        pg_count_add(pg_node_call(profile, caller, node->site, node->name), count);
    }
}

static void count_stack(struct counting *counting, uint32_t stack)
{
    struct pg_generator *generator = counting->generator;
    const struct pg_probes *probes = &generator->probes;
    counting->begun = false;
    pg_coverage_sum(&generator->coverage, pg_counters_in(&generator->counters.ranges, stack));
    PG_EACH (run, &generator->coverage.runs) {
        const struct pg_probe *probe;
        for (size_t at = pg_probes_from(probes, run->start); (probe = probe_before(probes, at, run->end)); at++)
            if (probe->type == PG_PROBE_BLOCK && run->count)
                count_block(counting, probe, run->count);
    }
    struct pg_counter_slice branches = pg_counters_in(&generator->counters.branches, stack);
    PG_EACH (branch, &branches) {
        const struct pg_probe *probe = pg_probes_call_at(probes, branch->from);
        if (!probe)
            continue;
        struct pg_node *node = context_of(counting, probe)->node;
        add_to_line(generator->profile, node, pg_location_of(probe->index, 0), branch->count);
        uint32_t callee = pg_generator_callee(generator, branch->to);
        if (callee)
            pg_count_add(pg_node_call(generator->profile, node, location_of(probe), callee), branch->count);
    }
}

static void count_stacks(struct counting *counting)
{
    const struct pg_counters *counters = &counting->generator->counters;
    const struct pg_trie *stacks = &counters->contexts;
    PG_AUTO_FREE uint32_t *order = pg_trie_preorder(stacks);
    PG_AUTO_FREE size_t *frame_counts = pg_alloc(pg_trie_size(stacks), sizeof *frame_counts);
    for (size_t i = 0; i < pg_trie_size(stacks); i++) {
        uint32_t stack = order[i];
        if (stack) {
            struct pg_trie_node node = stacks->nodes.items[stack];
            counting->call = node.parent ? stacks->nodes.items[node.parent].label : PG_EXTERNAL;
            counting->frame_count = frame_counts[node.parent];
            add_tail_calls(counting, tail_path_to(counting, node.label));
            add_call(counting, node.label);
            counting->call = node.label;
            counting->frame_count = frame_counts[stack] = counting->builder.outer.count;
        }
        count_stack(counting, stack);
    }
}

void pg_count_context_probes(struct pg_generator *generator)
{
    account_ranges(generator);
    struct counting counting = {.generator = generator, .call = PG_EXTERNAL};
    counting.builder = (struct pg_context_builder){
        .frames = &generator->frames, .contexts = &counting.contexts, .limits = pg_generator_limits(generator)};
    counting.map = (struct pg_node_map){generator->profile, &generator->frames, &counting.contexts, false, {0}};
    counting.by_owner = pg_alloc(generator->probes.owners.count, sizeof *counting.by_owner);
    if (generator->options->infer_missing_frames)
        pg_tail_calls_init(&counting.tails, &generator->functions, &generator->counters.branches,
                           generator->options->max_search_depth);
    count_stacks(&counting);
    pg_tail_calls_deinit(&counting.tails);
    pg_trie_deinit(&counting.contexts);
    pg_context_builder_deinit(&counting.builder);
    free((void *)counting.map.nodes.items);
    free(counting.by_owner);
    free(counting.by_context.items);
    pg_table_deinit(&counting.call_stacks);
    free(counting.jumps.items);
}
