/* Adds a profile's functions, contexts and counts to a report.
 *
 * It works out how often each line offset or probe of a function ran. A profile does not state that for its calls:
 *
 *  - Nesting a callee in its caller takes the calls out of the caller's count, so the callee's entries are added back.
 *  - By lines, nothing counts the entries of a callee that was inlined. A profile with full contexts adds the count of
 *    the callee's first line to the caller's own count at the call. That counts the line twice, so it is taken out
 *    again. It stands for the calls only if the binary shows that the callee has no loop. */
#include "base/sort.h"
#include "report/report.h"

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

PG_DEFINE_SORT_BY(sort_parts, struct part, a->location < b->location)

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
    sort_parts(ret->items, ret->count);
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

/* Adds the counts of one node to those of its function, on the side that is being added. */
static void add_counts(struct pg_report *report, uint32_t function, const struct pg_node *node)
{
    const struct pg_report_side *side = &report->sides[report->side_count];
    PG_AUTO_FREE part_list parts = {0};
    list_parts(side, node, &parts);
    for (size_t first = 0, end = 0; first < parts.count; first = end) {
        uint32_t location = pg_location_line(parts.items[first].location);
        uint32_t index = pg_table_find_or_push(&report->count_ids, function, location, &report->counts,
                                               (struct pg_report_count){.function = function, .location = location});
        struct pg_report_count *count = &report->counts.items[index];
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

/* Adds the node's entries to its function, and returns the function's index. Functions are identified by GUID, so that
 * a profile with MD5 names can be compared with one that has plain names. */
static uint32_t add_function(struct pg_report *report, struct pg_profile *profile, const struct pg_node *node)
{
    uint64_t guid = pg_names_guid(&profile->names, node->name);
    uint32_t id = pg_table_find_or_push(&report->function_ids, guid, 0, &report->functions,
                                        (struct pg_report_function){.guid = guid});
    struct pg_report_function *function = &report->functions.items[id];
    if (!profile->names.all.items[node->name].hashed)
        pg_report_set_name(report, function, pg_names_text(&profile->names, node->name));
    if (node->checksum)
        function->checksums[report->side_count] = node->checksum;
    pg_count_add(&function->entries[report->side_count], pg_node_entry_count(profile, node));
    return id;
}

/* Without full contexts, a total includes those of the inlinees. */
static uint64_t own_samples(const struct pg_profile *profile, const struct pg_node *node)
{
    uint64_t samples = node->total;
    if (!profile->kind.contexts)
        PG_EACH (child, &node->children)
            samples -= PG_MIN(samples, child->node->total);
    return samples;
}

static void add_children(struct pg_report *report, struct pg_profile *profile, const struct pg_node *node,
                         uint32_t parent, uint32_t depth)
{
    PG_EACH (child, &node->children) {
        if (depth && child->node->attributes & PG_DUPLICATED_INTO_BASE)
            continue; /* the same samples are also at the top level */
        uint32_t function = add_function(report, profile, child->node);
        uint32_t id = pg_table_find_or_push(&report->context_ids, parent, function, &report->contexts,
                                            (struct pg_report_context){parent, function, depth, {0}});
        pg_count_add(&report->contexts.items[id].self[report->side_count], own_samples(profile, child->node));
        add_counts(report, function, child->node);
        add_children(report, profile, child->node, id, depth + 1);
    }
}

static bool has_attributes(const struct pg_node *node)
{
    PG_EACH (child, &node->children)
        if (child->node->attributes || has_attributes(child->node))
            return true;
    return false;
}

struct pg_error *pg_report_add(struct pg_report *report, struct pg_profile *profile, const char *path)
{
    const struct pg_report_side *first = &report->sides[0];
    if (report->side_count == PG_REPORT_SIDES)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "a report shows one profile, or the difference of two\nmerge the others first");
    if (report->side_count && first->kind.probes != profile->kind.probes)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s counts probes but %s counts lines, so they cannot be compared\n"
                            "make both from binaries that were built with the same flags",
                            profile->kind.probes ? path : first->path, profile->kind.probes ? first->path : path);
    PG_EACH (count, &report->counts)
        count->possible_calls = 0; /* the binary says nothing about an earlier side */
    report->sides[report->side_count] = (struct pg_report_side){
        path, profile->kind, pg_profile_density(profile, PG_DENSITY_CUTOFF, 1), has_attributes(&profile->root)};
    add_children(report, profile, &profile->root, PG_REPORT_NO_PARENT, 0);
    report->side_count++;
    return NULL;
}
