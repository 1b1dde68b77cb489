/* All the code of one function is one task, so that no two threads touch the same node. */
#include "profgen/count/flat.h"

#include "base/groups.h"
#include "profgen/count/coverage.h"
#include "profgen/count/gcc_lines.h"
#include "profgen/count/line_counts.h"
#include "profgen/count/totals.h"
#include "profgen/parts.h"
#include "profgen/symbolize/callees.h"

enum { NAMES_PER_TASK = 16 };

struct flat_counting {
    const struct pg_symbolizer *symbolizer;
    bool update_totals;
    struct pg_gcc_counting gcc;
    struct pg_coverage coverage;
    struct pg_counter_slice branches;
    struct pg_groups by_function; /* the indexed bodies or the probes' owners, by the name of their outermost frame */
    struct pg_profile_parts parts;
    struct pg_node **functions;   /* by name */
    struct pg_node **owner_nodes; /* by probes: one for each owner */
};

/* The nodes of an array of frames, which are made when they are first needed. */
struct frame_nodes {
    const struct flat_counting *counting;
    struct pg_profile *part;
    const struct pg_inline_frame *frames;
    struct pg_node **nodes;
};

static struct pg_node *node_of(const struct frame_nodes *known, const struct pg_inline_frame *frame)
{
    struct pg_node **node = &known->nodes[frame - known->frames];
    if (*node)
        return *node;
    const struct pg_symbolizer *symbolizer = known->counting->symbolizer;
    struct pg_node **function = &known->counting->functions[frame->name];
    if (frame->caller && !frame->caller_unknown)
        *node = pg_node_child(known->part, node_of(known, frame->caller),
                              pg_stored_location(frame->site, symbolizer->whole_discriminators), frame->name);
    else
        *node = *function = *function ? *function : pg_node_create(known->part, frame->name);
    (*node)->has_samples = true;
    if (frame->from_probes)
        (*node)->checksum = symbolizer->probes.owners.items[frame - known->frames].checksum;
    return *node;
}

/* The branches from a range of code. */
static struct pg_counter_slice branches_from(const struct flat_counting *counting, struct pg_range range)
{
    const struct pg_counter *all = counting->branches.items;
    size_t first, count = 0;
    PG_PARTITION(first, counting->branches.count, all[first].from < range.start);
    while (first + count < counting->branches.count && all[first + count].from < range.end)
        count++;
    return (struct pg_counter_slice){count ? all + first : NULL, count};
}

static bool counts_by_marks(const struct flat_counting *counting, const struct pg_indexed_body *body)
{
    return body->marks.count && counting->gcc.release;
}

static void count_lines(const struct frame_nodes *known, struct pg_source_cursor *cursor, struct pg_range range,
                        uint64_t count)
{
    const struct pg_symbolizer *symbolizer = known->counting->symbolizer;
    const struct pg_code *code = &symbolizer->binary->code;
    bool by_instructions = !counts_by_marks(known->counting, cursor->body);
    for (range.start = pg_code_search(code, range.start); range.start < range.end;) {
        struct pg_located_code taken = pg_take_located_code(cursor, code, &range);
        if (!taken.place.frame)
            continue;
        struct pg_node *node = node_of(known, taken.place.frame);
        pg_count_add(&node->total, pg_count_times(count, taken.bytes));
        if (by_instructions)
            pg_count_line(known->part, node, taken.place.location, count, symbolizer->whole_discriminators);
    }
}

static void count_marks(const struct frame_nodes *known, const struct pg_indexed_body *body)
{
    PG_AUTO_FREE pg_gcc_lines lines = {0};
    pg_count_gcc_lines(&known->counting->gcc, body, &lines);
    PG_EACH (line, &lines)
        pg_count_line(known->part, node_of(known, &body->frames[line->frame]), line->location, line->count, true);
}

static void count_body(const struct flat_counting *counting, struct pg_profile *part,
                       const struct pg_indexed_body *body)
{
    const struct pg_symbolizer *symbolizer = counting->symbolizer;
    PG_AUTO_FREE struct pg_node **nodes = (struct pg_node **)pg_alloc(body->frame_count, sizeof *nodes);
    struct frame_nodes known = {counting, part, body->frames, nodes};
    struct pg_source_cursor cursor = {&symbolizer->sources, body};
    const struct pg_counted_range *covered = counting->coverage.ranges.items;
    for (size_t at = pg_coverage_from(&counting->coverage, body->range.start);
         at < counting->coverage.ranges.count && covered[at].range.start < body->range.end; at++) {
        struct pg_range inside = {PG_MAX(covered[at].range.start, body->range.start),
                                  PG_MIN(covered[at].range.end, body->range.end)};
        count_lines(&known, &cursor, inside, covered[at].count);
    }
    if (counts_by_marks(counting, body))
        count_marks(&known, body);
    struct pg_counter_slice branches = branches_from(counting, body->range);
    PG_EACH (branch, &branches) {
        uint32_t callee = pg_callee_at(symbolizer, branch->to);
        struct pg_place place = callee ? pg_source_at(&cursor, branch->from).place : (struct pg_place){0};
        if (place.frame)
            pg_count_add(pg_node_call(part, node_of(&known, place.frame),
                                      pg_stored_location(place.location, symbolizer->whole_discriminators), callee),
                         branch->count);
    }
}

/* *place is where the last probe lay in the coverage. */
static void count_probe(const struct frame_nodes *known, const struct pg_probe *probe, size_t *place)
{
    const struct pg_symbolizer *symbolizer = known->counting->symbolizer;
    const struct pg_coverage *coverage = &known->counting->coverage;
    const struct pg_inline_frame *frame = &known->frames[probe->owner];
    size_t at = *place = pg_coverage_near(coverage, *place, probe->pc);
    if (at < coverage->ranges.count && coverage->ranges.items[at].range.start <= probe->pc) {
        struct pg_node *node = node_of(known, frame);
        uint64_t count = coverage->ranges.items[at].count;
        pg_count_add(&node->total, count);
        pg_count_add(pg_node_line(known->part, node, pg_probe_location(probe)), count);
        pg_count_add(&node->head, probe->index == PG_ENTRY_PROBE ? count : 0);
    }
    if (probe->type == PG_PROBE_BLOCK || pg_probes_call_at(&symbolizer->probes, probe->pc) != probe)
        return;
    struct pg_counter_slice branches = branches_from(known->counting, (struct pg_range){probe->pc, probe->pc + 1});
    PG_EACH (branch, &branches) {
        uint32_t callee = pg_callee_at(symbolizer, branch->to);
        if (callee)
            pg_count_add(pg_node_call(known->part, node_of(known, frame), pg_location_of(probe->index, 0), callee),
                         branch->count);
    }
}

static void count_owner(const struct flat_counting *counting, struct pg_profile *part,
                        const struct pg_probe_owner *owner, size_t *place)
{
    const struct pg_symbolizer *symbolizer = counting->symbolizer;
    struct frame_nodes known = {counting, part, symbolizer->probe_frames, counting->owner_nodes};
    for (uint32_t i = 0; owner->name && i < owner->probe_count; i++) {
        const struct pg_probe *probe = &symbolizer->probes.all.items[owner->first_probe + i];
        if (pg_code_flow(&symbolizer->binary->code, probe->pc))
            count_probe(&known, probe, place);
    }
}

static void count_functions(void *context, unsigned worker, size_t first, size_t end)
{
    const struct flat_counting *counting = context;
    const struct pg_symbolizer *symbolizer = counting->symbolizer;
    struct pg_profile *part = pg_profile_part(&counting->parts, worker);
    for (size_t name = PG_MAX(first, 1), place = 0; name < end; name++) {
        struct pg_group members = pg_group_of(&counting->by_function, name);
        PG_EACH (member, &members) {
            if (symbolizer->by_probes)
                count_owner(counting, part, &symbolizer->probes.owners.items[*member], &place);
            else
                count_body(counting, part, &symbolizer->sources.bodies.items[*member]);
        }
        if (counting->functions[name])
            pg_flat_function_total(counting->functions[name], counting->update_totals);
    }
}

static void group_by_function(struct flat_counting *counting)
{
    const struct pg_symbolizer *symbolizer = counting->symbolizer;
    size_t count = symbolizer->by_probes ? symbolizer->probes.owners.count : symbolizer->sources.bodies.count;
    PG_AUTO_FREE uint32_t *names = pg_alloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        if (symbolizer->by_probes) {
            const struct pg_inline_frame *frame = &symbolizer->probe_frames[i];
            bool outermost = !frame->caller || frame->caller_unknown;
            names[i] = outermost ? frame->name : names[frame->caller - symbolizer->probe_frames];
        } else if (symbolizer->sources.bodies.items[i].frame_count) {
            names[i] = symbolizer->sources.bodies.items[i].frames[0].name;
        }
    }
    pg_groups_init(&counting->by_function, names, count, PG_MAX(symbolizer->names->all.count, 1));
}

PG_DEFINE_SORT_BY(sort_ranges, struct pg_range, a->start < b->start)

void pg_list_zero_filled(const struct pg_functions *functions, const struct pg_counters *counters, bool all,
                         pg_ranges *ret)
{
    PG_AUTO_FREE bool *ran = pg_alloc(functions->all.count, sizeof *ran);
    const struct pg_function_range *near = NULL;
    PG_EACH (range, &counters->ranges.summed)
        if ((near = pg_functions_range_near(functions, near, range->from)))
            ran[near->function] = true;
    for (size_t i = 0; i < functions->all.count; i++) {
        struct pg_range_slice own = pg_ranges_of_function(functions, &functions->all.items[i]);
        if (ran[i] || all)
            pg_vec_append(ret, own.items, own.count);
    }
    sort_ranges(ret->items, ret->count);
}

static void cover_functions(struct flat_counting *counting, const struct pg_counters *counters, bool all)
{
    PG_AUTO_FREE pg_ranges zeros = {0};
    pg_list_zero_filled(&counting->symbolizer->functions, counters, all, &zeros);
    struct pg_counter_slice ranges = pg_counters_in(&counters->ranges, 0);
    size_t count = ranges.count + zeros.count;
    PG_AUTO_FREE struct pg_counter *merged = pg_realloc(NULL, count, sizeof *merged);
    for (size_t range = 0, zero = 0; range + zero < count;) {
        struct pg_counter *next = &merged[range + zero];
        if (zero == zeros.count || (range < ranges.count && ranges.items[range].from < zeros.items[zero].start)) {
            *next = ranges.items[range++];
        } else {
            *next = (struct pg_counter){.from = zeros.items[zero].start, .to = zeros.items[zero].end - 1};
            zero++;
        }
    }
    pg_coverage_sum(&counting->coverage, (struct pg_counter_slice){merged, count});
}

/* By lines, every branch to a function's entry counts as a call of it. */
static void count_heads(const struct flat_counting *counting, struct pg_profile *profile)
{
    PG_EACH (branch, &counting->branches) {
        uint32_t callee = pg_callee_at(counting->symbolizer, branch->to);
        if (!callee)
            continue;
        struct pg_node *node = pg_node_child(profile, &profile->root, 0, callee);
        node->has_samples = true;
        pg_count_add(&node->head, branch->count);
    }
}

static void flat_counting_deinit(struct flat_counting *counting)
{
    pg_coverage_deinit(&counting->coverage);
    pg_groups_deinit(&counting->by_function);
    pg_profile_parts_deinit(&counting->parts);
    free((void *)counting->functions);
    free((void *)counting->owner_nodes);
}

void pg_count_flat(struct pg_profile *profile, const struct pg_symbolizer *symbolizer,
                   const struct pg_counters *counters, const struct pg_generate_options *options, uint32_t gcc_release)
{
    PG_CLEANUP(flat_counting_deinit) struct flat_counting counting = {.symbolizer = symbolizer,
                                                                      .update_totals = options->update_totals,
                                                                      .branches =
                                                                          pg_counters_in(&counters->branches, 0)};
    counting.gcc = (struct pg_gcc_counting){&symbolizer->binary->code, &counting.coverage,
                                            pg_counters_in(&counters->ranges, 0), gcc_release};
    size_t name_count = profile->names.all.count;
    cover_functions(&counting, counters, options->fill_zero_for_all);
    group_by_function(&counting);
    counting.functions = (struct pg_node **)pg_alloc(name_count, sizeof *counting.functions);
    counting.owner_nodes = (struct pg_node **)pg_alloc(symbolizer->probes.owners.count, sizeof *counting.owner_nodes);
    pg_profile_parts_init(&counting.parts, profile, options->threads);
    pg_for_slices(options->threads, name_count, NAMES_PER_TASK, count_functions, &counting);
    pg_profile_attach_top(profile, counting.functions, name_count);
    if (!symbolizer->by_probes)
        count_heads(&counting, profile);
    pg_profile_sort_top(profile);
}
