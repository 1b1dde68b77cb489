#include "report/counts.h"

#include "base/sort.h"

/* What one node says about one location, discriminator included. */
struct part {
    pg_location location;
    uint64_t line;           /* the profile's count there */
    uint64_t targets;        /* the counts of its call targets */
    uint64_t nested;         /* the entries of the callees that are nested there */
    uint64_t possible_calls; /* the same, if it turns out that they were not inlined */
    uint64_t estimates;      /* the part of `line` that is only an estimate of a callee's entries */
    uint64_t first_lines;    /* the count of the first line of those callees, without such estimates */
    bool hides_calls;
};

typedef PG_VEC(struct part) part_list;

static bool part_before(const struct part *a, const struct part *b, const void *context)
{
    (void)context;
    return a->location < b->location;
}

PG_DEFINE_SORT(sort_parts, struct part, part_before)

static uint64_t entry_probe_count(const struct pg_node *node)
{
    uint64_t count = 0;
    PG_EACH (line, &node->lines)
        if (pg_location_line(line->location) == PG_REPORT_ENTRY_PROBE)
            pg_count_add(&count, line->count);
    return count;
}

/* With full contexts by lines, a call is estimated if no branch to the callee was sampled. */
static uint64_t estimated_calls(const struct pg_node *caller, const struct pg_node *callee)
{
    const struct pg_call *call = callee->head ? NULL : pg_node_find_call(caller, callee->site, callee->name);
    return call ? call->count : 0;
}

/* How often a context's first line ran. The line may consist of inlined calls alone. */
static uint64_t first_line_count(const struct pg_node *node)
{
    if (!node->lines.count)
        return 0;
    uint64_t own = node->lines.items[0].count, inlined = 0;
    PG_EACH (child, &node->children) {
        if (child->node->site != node->lines.items[0].location || child->node->head)
            continue;
        own -= PG_MIN(own, estimated_calls(node, child->node));
        uint64_t count = first_line_count(child->node);
        inlined = PG_MAX(inlined, count);
    }
    return PG_MAX(own, inlined);
}

static struct part part_of_callee(const struct pg_report_side *side, const struct pg_node *caller,
                                  const struct pg_node *callee)
{
    struct part part = {.location = callee->site};
    if (side->kind.contexts) {
        part.estimates = side->kind.probes ? 0 : estimated_calls(caller, callee);
        part.first_lines = part.estimates ? first_line_count(callee) : 0;
        part.hides_calls = part.estimates > 0;
        return part;
    }
    /* The first line of a function that was called holds its prologue. */
    uint64_t first_line = callee->lines.count ? callee->lines.items[0].count : 0;
    if (side->kind.probes)
        part.nested = entry_probe_count(callee);
    else if (!side->has_attributes)
        part.possible_calls = first_line;
    else if (!(callee->attributes & PG_WAS_INLINED))
        part.nested = first_line;
    part.hides_calls = callee->total && !part.nested;
    return part;
}

/* Lists the parts in the order of their locations, each location once. */
static void list_parts(const struct pg_report_side *side, const struct pg_node *node, part_list *ret)
{
    PG_EACH (line, &node->lines)
        pg_vec_push(ret, (struct part){line->location, .line = line->count});
    PG_EACH (call, &node->calls)
        pg_vec_push(ret, (struct part){call->location, .targets = call->count});
    PG_EACH (child, &node->children) {
        struct part part = part_of_callee(side, node, child->node);
        if (part.nested || part.hides_calls)
            pg_vec_push(ret, part);
    }
    sort_parts(ret->items, ret->count, NULL);
    size_t kept = 0;
    PG_EACH (part, ret) {
        if (!kept || ret->items[kept - 1].location != part->location) {
            ret->items[kept++] = *part;
            continue;
        }
        struct part *sum = &ret->items[kept - 1];
        pg_count_add(&sum->line, part->line);
        pg_count_add(&sum->targets, part->targets);
        pg_count_add(&sum->nested, part->nested);
        pg_count_add(&sum->possible_calls, part->possible_calls);
        pg_count_add(&sum->estimates, part->estimates);
        sum->first_lines = PG_MAX(sum->first_lines, part->first_lines);
        sum->hides_calls |= part->hides_calls;
    }
    ret->count = kept;
}

/* The discriminators of a line are parts of one execution of it, so the line counts as its busiest part. */
static uint64_t line_count(const struct part *part, const struct part *end)
{
    uint64_t busiest = 0;
    for (; part < end; part++) {
        uint64_t count = part->line - PG_MIN(part->line, part->estimates);
        pg_count_add(&count, part->nested);
        busiest = PG_MAX(busiest, count);
    }
    return busiest;
}

/* The discriminators of a probe are copies of it, so they add up. A call may be counted only in its targets. */
static uint64_t probe_count(const struct part *part, const struct part *end)
{
    uint64_t lines = 0, targets = 0, count = 0;
    for (; part < end; part++) {
        pg_count_add(&lines, part->line);
        pg_count_add(&targets, part->targets);
        pg_count_add(&count, part->nested);
    }
    pg_count_add(&count, PG_MAX(lines, targets));
    return count;
}

static struct pg_report_count *find_or_add(struct pg_report *report, uint32_t function, uint32_t location)
{
    struct pg_report_count *count = pg_report_count_at(report, function, location);
    if (count)
        return count;
    pg_vec_push(&report->counts, (struct pg_report_count){.function = function, .location = location});
    pg_table_put_index(&report->count_ids, function, location, report->counts.count - 1);
    return &pg_vec_last(&report->counts);
}

void pg_report_add_counts(struct pg_report *report, uint32_t function, const struct pg_node *node)
{
    const struct pg_report_side *side = &report->sides[report->side_count];
    PG_AUTO_FREE part_list parts = {0};
    list_parts(side, node, &parts);
    for (size_t first = 0, end = 0; first < parts.count; first = end) {
        uint32_t location = pg_location_line(parts.items[first].location);
        struct pg_report_count *count = find_or_add(report, function, location);
        uint64_t possible_calls = 0, first_lines = 0;
        for (; end < parts.count && pg_location_line(parts.items[end].location) == location; end++) {
            count->hides_calls[report->side_count] |= parts.items[end].hides_calls;
            possible_calls = PG_MAX(possible_calls, parts.items[end].possible_calls);
            first_lines = PG_MAX(first_lines, parts.items[end].first_lines);
        }
        pg_count_add(&count->possible_calls, possible_calls);
        uint64_t value = (side->kind.probes ? probe_count : line_count)(parts.items + first, parts.items + end);
        pg_count_add(&count->values[report->side_count], value);
        pg_count_add(&count->if_loop_free[report->side_count], PG_MAX(value, first_lines));
    }
}
