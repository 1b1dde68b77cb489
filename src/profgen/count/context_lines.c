#include "profgen/count/context_lines.h"

#include "base/assert.h"
#include "base/threads.h"
#include "profgen/context/nodes.h"
#include "profgen/count/coverage.h"
#include "profgen/count/line_counts.h"
#include "profgen/count/totals.h"
#include "profgen/symbolize/callees.h"
#include "profile/count_changes.h"

enum { CONTEXTS_PER_TASK = 4096 };

struct line_worker {
    PG_OWN_CACHE_LINES;
    struct pg_source_cursor cursor;
    struct pg_coverage coverage;
};

struct line_counting {
    const struct pg_symbolizer *symbolizer;
    struct pg_counters *counters;
    bool update_totals;
    PG_VEC(struct line_worker) workers;
};

/* A branch in the empty context has no known caller. */
static struct pg_place place_of_branch(struct line_worker *worker, uint32_t context, const struct pg_counter *branch)
{
    return context ? pg_source_at(&worker->cursor, branch->from).place : (struct pg_place){0};
}

/* Each call needs a context for its head count. llvm-profgen files that under the call's whole discriminator, beside
 * the context that has the callee's lines under the base of that discriminator. */
static void add_callee_contexts(void *context, unsigned worker, size_t first, size_t end)
{
    const struct line_counting *counting = context;
    struct pg_context_adder adder = {.trie = &counting->counters->named_contexts};
    for (uint32_t id = (uint32_t)first; id < end; id++) {
        struct pg_counter_slice branches = pg_counters_in(&counting->counters->branches, id);
        PG_EACH (branch, &branches) {
            uint32_t callee = pg_callee_at(counting->symbolizer, branch->to);
            if (callee)
                pg_context_child(&adder, id, place_of_branch(&counting->workers.items[worker], id, branch).location,
                                 callee);
        }
    }
}

static void count_ranges(const struct line_counting *counting, const struct pg_node_draft *draft)
{
    struct line_worker *worker = &counting->workers.items[draft->worker];
    const struct pg_code *code = &counting->symbolizer->binary->code;
    struct pg_node *node = draft->node;
    pg_coverage_sum(&worker->coverage, pg_counters_in(&counting->counters->ranges, draft->context));
    PG_EACH (covered, &worker->coverage.ranges) {
        struct pg_range range = {pg_code_search(code, covered->range.start), covered->range.end};
        while (covered->count && range.start < range.end) {
            struct pg_located_code taken = pg_take_located_code(&worker->cursor, code, &range);
            if (!taken.place.frame)
                continue;
            node->attributes |= pg_is_inlined(&worker->cursor, taken.place) ? PG_WAS_INLINED : 0;
            pg_count_add(&node->total, pg_count_times(covered->count, taken.instructions));
            pg_count_line(draft->part, node, taken.place.location, covered->count,
                          counting->symbolizer->whole_discriminators);
        }
    }
}

static void count_branches(const struct line_counting *counting, const struct pg_node_draft *draft)
{
    struct line_worker *worker = &counting->workers.items[draft->worker];
    struct pg_node *node = draft->node;
    struct pg_counter_slice branches = pg_counters_in(&counting->counters->branches, draft->context);
    PG_EACH (branch, &branches) {
        struct pg_place place = place_of_branch(worker, draft->context, branch);
        node->attributes |= pg_is_inlined(&worker->cursor, place) ? PG_WAS_INLINED : 0;
        uint32_t name = pg_callee_at(counting->symbolizer, branch->to);
        if (!name)
            continue;
        pg_location site = pg_stored_location(place.location, counting->symbolizer->whole_discriminators);
        if (place.frame)
            pg_count_add(pg_node_call(draft->part, node, site, name), branch->count);
        struct pg_node *callee = pg_node_find(draft->part, node, place.location, name);
        PG_ASSERT(callee);
        callee->has_samples = true;
        pg_count_add(&callee->head, branch->count);
    }
}

/* No branch enters an inlined function, so its caller learns of the call from the callee's own lines. */
static void infer_call(const struct pg_node_draft *draft, const struct pg_node *callee)
{
    uint64_t count = pg_node_entry_count(draft->part, callee);
    pg_draft_add_inlined_call(draft, callee, count ? count : !callee->lines.count);
}

static void fill_by_lines(void *context, const struct pg_node_draft *draft)
{
    const struct line_counting *counting = context;
    if (draft->context) {
        draft->node->has_samples = pg_counters_used(counting->counters, draft->context);
        count_ranges(counting, draft);
    }
    count_branches(counting, draft);
    PG_EACH (child, &draft->node->children) {
        struct pg_node *callee = child->node;
        if (callee->has_samples && !callee->head && draft->context)
            infer_call(draft, callee);

        /* These come last, since the inference goes by the callee's counts as they were before. */
        if (counting->update_totals)
            callee->total = pg_node_line_sum(callee);
        pg_node_raise_call_sites(callee);
    }
}

static void line_counting_deinit(struct line_counting *counting)
{
    PG_EACH (worker, &counting->workers)
        pg_coverage_deinit(&worker->coverage);
    free(counting->workers.items);
}

void pg_count_context_lines(struct pg_profile *profile, const struct pg_symbolizer *symbolizer,
                            struct pg_counters *counters, const struct pg_generate_options *options,
                            struct pg_context_list *list)
{
    PG_CLEANUP(line_counting_deinit) struct line_counting counting = {
        symbolizer, counters, options->update_totals, {0}};
    pg_vec_extend(&counting.workers, options->threads);
    PG_EACH (worker, &counting.workers)
        worker->cursor.index = &symbolizer->sources;
    pg_for_slices(options->threads, pg_counters_context_count(counters), CONTEXTS_PER_TASK, add_callee_contexts,
                  &counting);
    pg_build_context_nodes(profile, counters, options->threads, fill_by_lines, &counting, list);
}
