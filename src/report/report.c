#include "report/report.h"

#include "base/demangle.h"
#include "base/sort.h"
#include "binary/elf/symbols.h"

void pg_report_deinit(struct pg_report *report)
{
    pg_names_deinit(&report->texts);
    free(report->source_map.items);
    free(report->functions.items);
    free(report->contexts.items);
    free(report->lines.items);
    pg_table_deinit(&report->function_ids);
    pg_table_deinit(&report->context_ids);
    pg_table_deinit(&report->line_ids);
}

struct pg_report_function *pg_report_function_with(const struct pg_report *report, uint64_t guid)
{
    uint32_t id = pg_table_get(&report->function_ids, guid, 0);
    return id ? &report->functions.items[id - 1] : NULL;
}

struct pg_report_function *pg_report_function_named(const struct pg_report *report, struct pg_str mangled)
{
    return pg_report_function_with(report, pg_guid_of(pg_name_canonical(mangled)));
}

void pg_report_name(struct pg_report *report, struct pg_report_function *function, struct pg_str mangled)
{
    if (function->name)
        return;
    PG_AUTO_FREE pg_buffer name = {0};
    pg_demangle(mangled, &name);
    function->name = pg_names_intern(&report->texts, pg_buffer_str(&name));
}

/* By GUID, so that a profile of MD5 names lines up with one of texts. */
static uint32_t function_of(struct pg_report *report, struct pg_profile *profile, const struct pg_node *node)
{
    uint64_t guid = pg_names_guid(&profile->names, node->name);
    uint32_t id;
    if (!pg_table_find_index(&report->function_ids, guid, 0, &id)) {
        id = (uint32_t)report->functions.count;
        pg_vec_push(&report->functions, (struct pg_report_function){.guid = guid});
        pg_table_put_index(&report->function_ids, guid, 0, id);
    }
    struct pg_report_function *function = &report->functions.items[id];
    if (!profile->names.all.items[node->name].hashed)
        pg_report_name(report, function, pg_names_text(&profile->names, node->name));
    if (node->checksum)
        function->checksum = node->checksum;
    pg_count_add(&function->entries[report->side_count], pg_node_entry_count(profile, node));
    return id;
}

/* A line's discriminators are parts of one execution of it, so the line counts as its busiest part. */
static void add_lines(struct pg_report *report, uint32_t function, const struct pg_node *node)
{
    for (uint32_t i = 0; i < node->lines.count;) {
        uint32_t place = pg_location_line(node->lines.items[i].location);
        uint64_t count = 0;
        for (; i < node->lines.count && pg_location_line(node->lines.items[i].location) == place; i++)
            count = PG_MAX(count, node->lines.items[i].count);
        uint32_t id;
        if (!pg_table_find_index(&report->line_ids, function, place, &id)) {
            /* Offsets are stored in 16 bits, and those above a function's first line wrap. */
            bool wrapped = !report->sides[0].kind.probes && place <= UINT16_MAX;
            id = (uint32_t)report->lines.count;
            pg_vec_push(&report->lines, (struct pg_report_line){.function = function,
                                                                .place = wrapped ? (int16_t)place : (int32_t)place});
            pg_table_put_index(&report->line_ids, function, place, id);
        }
        pg_count_add(&report->lines.items[id].counts[report->side_count], count);
    }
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
        uint32_t function = function_of(report, profile, child->node);
        uint32_t id;
        if (!pg_table_find_index(&report->context_ids, parent, function, &id)) {
            id = (uint32_t)report->contexts.count;
            pg_vec_push(&report->contexts, (struct pg_report_context){parent, function, depth, {0}});
            pg_table_put_index(&report->context_ids, parent, function, id);
        }
        pg_count_add(&report->contexts.items[id].self[report->side_count], own_samples(profile, child->node));
        add_lines(report, function, child->node);
        add_children(report, profile, child->node, id, depth + 1);
    }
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
    report->sides[report->side_count] =
        (struct pg_report_side){path, profile->kind, pg_profile_density(profile, PG_DENSITY_CUTOFF, 1)};
    add_children(report, profile, &profile->root, PG_REPORT_NO_PARENT, 0);
    report->side_count++;
    return NULL;
}

static bool function_before(const uint32_t *a, const uint32_t *b, const void *context)
{
    const struct pg_report *report = context;
    const struct pg_report_function *left = &report->functions.items[*a], *right = &report->functions.items[*b];
    int order = pg_str_compare(pg_names_text(&report->texts, left->name), pg_names_text(&report->texts, right->name));
    return order ? order < 0 : left->guid < right->guid;
}

PG_DEFINE_SORT(sort_functions, uint32_t, function_before)

/* `siblings` is sorted by parent, then by name. */
static void list_contexts(const pg_keyeds *siblings, uint32_t parent, pg_u32s *ret)
{
    size_t at;
    PG_PARTITION(at, siblings->count, siblings->items[at].key >> 32 < parent);
    for (; at < siblings->count && siblings->items[at].key >> 32 == parent; at++) {
        pg_vec_push(ret, (uint32_t)siblings->items[at].value);
        list_contexts(siblings, (uint32_t)siblings->items[at].value, ret);
    }
}

void pg_report_arrange(struct pg_report *report, struct pg_report_order *ret)
{
    *ret = (struct pg_report_order){0};
    for (uint32_t i = 0; i < report->functions.count; i++) {
        struct pg_report_function *function = &report->functions.items[i];
        if (!function->name)
            function->name = pg_names_intern_guid(&report->texts, function->guid);
        pg_vec_push(&ret->functions, i);
    }
    sort_functions(ret->functions.items, ret->functions.count, report);
    pg_vec_extend(&ret->ranks, ret->functions.count);
    for (uint32_t rank = 0; rank < ret->functions.count; rank++)
        ret->ranks.items[ret->functions.items[rank]] = rank;

    PG_AUTO_FREE pg_keyeds siblings = {0};
    for (size_t i = 0; i < report->contexts.count; i++) {
        const struct pg_report_context *context = &report->contexts.items[i];
        pg_vec_push(&siblings, (struct pg_keyed){pg_pack(context->parent, ret->ranks.items[context->function]), i});
    }
    pg_sort_keyed(siblings.items, siblings.count);
    list_contexts(&siblings, PG_REPORT_NO_PARENT, &ret->contexts);
}

void pg_report_order_deinit(struct pg_report_order *order)
{
    free(order->functions.items);
    free(order->ranks.items);
    free(order->contexts.items);
}
