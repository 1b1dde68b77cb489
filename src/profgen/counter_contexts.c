/* The unwinder's contexts are whole stacks of calls. A profile by probes wants them shortened; one by lines wants them
 * named, down to the inlined function that holds each piece of a range. */
#include "profgen/generator.h"

struct namer {
    struct pg_generator *generator;
    struct pg_counters named;
    struct pg_context_builder builder;
    bool stack_is_lost;
    struct pg_place last_place;
    uint32_t last_context;
};

static void shorten_calls(struct pg_generator *generator)
{
    struct pg_counters *counters = &generator->counters;
    struct pg_context_limits limits = pg_generator_limits(generator);
    limits.depth = (int64_t)PG_MIN((uint64_t)limits.depth, (uint64_t)generator->options->max_unsymbolized_depth);
    struct pg_trie whole = counters->contexts;
    counters->contexts = (struct pg_trie){0};
    PG_AUTO_FREE uint32_t *ids = pg_alloc(pg_trie_size(&whole), sizeof *ids);
    PG_AUTO_FREE pg_u32s calls = {0};
    struct pg_counter_set *tallies[] = {&counters->ranges, &counters->branches};
    for (size_t i = 0; i < PG_LENGTH(tallies); i++) {
        PG_EACH (entry, &tallies[i]->added) {
            if (!ids[entry->context]) {
                calls.count = 0;
                pg_trie_path(&whole, entry->context, &calls);
                pg_context_shorten(&calls, limits);
                ids[entry->context] = pg_trie_insert(&counters->contexts, &calls) + 1;
            }
            entry->context = ids[entry->context] - 1;
        }
    }
    pg_trie_deinit(&whole);
}

/* Code without a known context is counted under the empty one. */
static uint32_t context_at(struct namer *namer, struct pg_place place)
{
    if (namer->stack_is_lost || !place.name)
        return 0;
    if (place.callers != namer->last_place.callers || place.name != namer->last_place.name) {
        uint32_t leaf = pg_frame_id(&namer->generator->frames, place.name, 0);
        namer->last_context =
            pg_trie_child(&namer->named.contexts, pg_context_of(&namer->builder, place.callers), leaf);
        namer->last_place = place;
    }
    return namer->last_context;
}

/* A piece ends where the inlined callers change, and has the context of its first instruction. */
static void split_range(struct namer *namer, const struct pg_counter *range)
{
    struct pg_sources *sources = &namer->generator->sources;
    const struct pg_code *code = &namer->generator->binary->code;
    for (uint32_t start = range->from, next; start <= range->to; start = next) {
        struct pg_source first = pg_source_at(sources, start), source = first;
        next = first.place.name ? start : pg_code_next(code, start);
        while (source.place.name && source.place.callers == first.place.callers) {
            next = source.callers_end > range->to ? PG_EXTERNAL : pg_code_search(code, source.callers_end);
            if (next > range->to)
                break;
            source = pg_source_at(sources, next);
        }
        uint32_t last = next > range->to ? range->to : pg_code_previous(code, next);
        uint32_t context = context_at(namer, first.place);
        pg_counter_add(&namer->named.ranges, context, start, last, range->count);
        if (start == range->from)
            pg_generator_account_lines(namer->generator, range, context);
    }
}

static void name_stack(struct namer *namer, uint32_t stack)
{
    struct pg_generator *generator = namer->generator;
    struct pg_counter_slice ranges = pg_counters_in(&generator->counters.ranges, stack);
    struct pg_counter_slice branches = pg_counters_in(&generator->counters.branches, stack);
    pg_context_begin(&namer->builder);
    namer->last_place = (struct pg_place){0};
    PG_EACH (range, &ranges)
        split_range(namer, range);
    PG_EACH (branch, &branches) {
        uint32_t context =
            branch->from == PG_EXTERNAL ? 0 : context_at(namer, pg_source_at(&generator->sources, branch->from).place);
        pg_counter_add(&namer->named.branches, context, branch->from, branch->to, branch->count);
    }
}

/* The call with which a dynamically linked program's entry point leaves the binary for the C library, or PG_EXTERNAL.
 * A stack on which the binary's own code follows that call has lost the frames between them, which happens when a
 * library without frame pointers calls back. llvm-profgen drops the ranges of such a stack, and so do we. */
static uint32_t startup_call(const struct pg_binary *binary)
{
    const struct pg_code *code = &binary->code;
    uint32_t pc = binary->elf->entry ? pg_text_pc(binary->text, binary->elf->entry) : PG_EXTERNAL;
    while (pg_code_flow(code, pc) == PG_FLOW_PLAIN)
        pc = pg_code_next(code, pc);
    bool leaves = pg_code_flow(code, pc) == PG_FLOW_CALL && !pg_code_flow(code, pg_code_call_target(code, pc));
    return leaves ? pc : PG_EXTERNAL;
}

/* A caller without debug information cuts the context: the compiler could not match the frames above it. */
static void name_contexts(struct pg_generator *generator)
{
    struct namer namer = {.generator = generator, .named.kind = PG_CONTEXTS_OF_FRAMES};
    namer.builder = (struct pg_context_builder){
        .frames = &generator->frames, .contexts = &namer.named.contexts, .limits = pg_generator_limits(generator)};
    const struct pg_trie *stacks = &generator->counters.contexts;
    PG_AUTO_FREE uint32_t *order = pg_trie_preorder(stacks);
    PG_AUTO_FREE size_t *frame_counts = pg_alloc(pg_trie_size(stacks), sizeof *frame_counts);
    PG_AUTO_FREE bool *lost = pg_alloc(pg_trie_size(stacks), sizeof *lost);
    uint32_t startup = startup_call(generator->binary);
    for (size_t i = 0; i < pg_trie_size(stacks); i++) {
        uint32_t stack = order[i];
        if (stack) {
            struct pg_trie_node node = stacks->nodes.items[stack];
            struct pg_place call = pg_source_at(&generator->sources, node.label).place;
            namer.builder.outer.count = frame_counts[node.parent];
            if (call.name)
                pg_context_extend(&namer.builder, &namer.builder.outer, pg_inline_stack_at(&generator->frames, call));
            else
                pg_vec_push(&namer.builder.outer, PG_FRAME_CUT);
            frame_counts[stack] = namer.builder.outer.count;
            namer.stack_is_lost = lost[stack] = call.name ? lost[node.parent] : node.label == startup;
        }
        if (pg_counters_used(&generator->counters, stack))
            name_stack(&namer, stack);
    }
    pg_context_builder_deinit(&namer.builder);
    pg_counters_deinit(&generator->counters);
    generator->counters = namer.named;
}

/* Counters that were read with named contexts have all that was lost under the empty one. */
static void account_named_ranges(struct pg_generator *generator)
{
    const struct pg_counters *counters = &generator->counters;
    for (size_t i = 0; counters->kind == PG_CONTEXTS_OF_FRAMES && i < pg_trie_size(&counters->contexts); i++) {
        struct pg_counter_slice ranges = pg_counters_in(&counters->ranges, i);
        PG_EACH (range, &ranges)
            pg_generator_account_lines(generator, range, i);
    }
}

struct pg_error *pg_generator_settle(struct pg_generator *generator)
{
    bool of_calls = generator->counters.kind == PG_CONTEXTS_OF_CALLS;
    if (of_calls && generator->by_probes && !generator->shortened)
        shorten_calls(generator);
    PG_TRY(pg_counters_sum(&generator->counters, generator->options->threads));
    if (generator->by_probes || !generator->binary->debug_elf)
        return NULL;
    if (!of_calls) {
        account_named_ranges(generator);
        return NULL;
    }
    name_contexts(generator);
    PG_TRY(pg_generator_take_error(generator));
    return pg_counters_sum(&generator->counters, generator->options->threads);
}
