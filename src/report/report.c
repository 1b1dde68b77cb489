#include "report/report.h"

#include "base/demangle.h"
#include "base/quote.h"
#include "base/sort.h"
#include "binary/elf/symbols.h"

void pg_report_deinit(struct pg_report *report)
{
    pg_names_deinit(&report->strings);
    free(report->source_map.items);
    free(report->functions.items);
    free(report->contexts.items);
    free(report->counts.items);
    free(report->lines.items);
    pg_table_deinit(&report->function_ids);
    pg_table_deinit(&report->context_ids);
    pg_table_deinit(&report->count_ids);
    pg_table_deinit(&report->file_ids);
}

struct pg_report_function *pg_report_function_with(const struct pg_report *report, uint64_t guid)
{
    uint32_t index;
    return pg_table_find_index(&report->function_ids, guid, 0, &index) ? &report->functions.items[index] : NULL;
}

struct pg_report_function *pg_report_function_named(const struct pg_report *report, struct pg_str mangled)
{
    return pg_report_function_with(report, pg_guid_of(pg_name_canonical(mangled)));
}

struct pg_report_count *pg_report_count_at(const struct pg_report *report, uint32_t function, uint32_t location)
{
    uint32_t index;
    return pg_table_find_index(&report->count_ids, function, location, &index) ? &report->counts.items[index] : NULL;
}

void pg_report_set_name(struct pg_report *report, struct pg_report_function *function, struct pg_str mangled)
{
    if (function->name)
        return;
    PG_AUTO_FREE pg_buffer name = {0};
    pg_demangle(mangled, &name);
    function->name = pg_names_intern(&report->strings, pg_buffer_str(&name));
    function->mangled_name = pg_names_intern(&report->strings, mangled);
}

/* Gives 0 if the debug information names no file. The answer is cached, since finding a file's path means reading its
 * unit's whole file table. */
static struct pg_error *find_base_name(struct pg_report *report, struct pg_file_ref file, uint32_t *ret)
{
    *ret = pg_table_get(&report->file_ids, (uintptr_t)file.unit, (uint32_t)file.number);
    if (*ret)
        return NULL;
    PG_AUTO_FREE char *path = NULL;
    PG_TRY(pg_file_ref_path(file, &path));
    if (path) {
        *ret = pg_names_intern(&report->strings, pg_str_base_name(pg_str_of(path)));
        pg_table_put(&report->file_ids, (uintptr_t)file.unit, (uint32_t)file.number, *ret);
    }
    return NULL;
}

struct pg_error *pg_report_other_file(struct pg_report *report, const struct pg_report_function *function,
                                      struct pg_file_ref file, uint32_t *ret)
{
    PG_TRY(find_base_name(report, file, ret));
    const struct pg_names *strings = &report->strings;
    if (*ret && pg_str_equal(pg_names_text(strings, *ret), pg_str_base_name(pg_names_text(strings, function->file))))
        *ret = 0;
    return NULL;
}

static bool function_before(const uint32_t *a, const uint32_t *b, const void *context)
{
    const struct pg_report *report = context;
    const struct pg_report_function *left = &report->functions.items[*a], *right = &report->functions.items[*b];
    int order =
        pg_str_compare(pg_names_text(&report->strings, left->name), pg_names_text(&report->strings, right->name));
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
            function->name = pg_names_intern_guid(&report->strings, function->guid);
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

static void put_frame(pg_buffer *stack, struct pg_str name)
{
    size_t start = stack->count;
    pg_buffer_printable(stack, name);
    for (size_t i = start; i < stack->count; i++)
        if (stack->items[i] == ';')
            stack->items[i] = ':';
}

void pg_report_folded(struct pg_report *report, pg_buffer *out)
{
    PG_AUTO_REPORT_ORDER struct pg_report_order order;
    pg_report_arrange(report, &order);
    PG_AUTO_FREE pg_buffer stack = {0};
    PG_AUTO_FREE pg_u64s ends = {0}; /* for each depth, the length of `stack` up to and including that frame */
    PG_EACH (index, &order.contexts) {
        const struct pg_report_context *context = &report->contexts.items[*index];
        pg_vec_extend(&ends, context->depth + (size_t)1);
        stack.count = context->depth ? ends.items[context->depth - 1] : 0;
        pg_buffer_text(&stack, context->depth ? ";" : "");
        put_frame(&stack, pg_names_text(&report->strings, report->functions.items[context->function].name));
        ends.items[context->depth] = stack.count;
        if (!context->self[0] && !context->self[1])
            continue;
        pg_buffer_put(out, pg_buffer_str(&stack));
        for (size_t side = 0; side < report->side_count; side++) {
            pg_buffer_text(out, " ");
            pg_buffer_decimal(out, context->self[side]);
        }
        pg_buffer_text(out, "\n");
    }
}
