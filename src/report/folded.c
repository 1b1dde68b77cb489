#include "base/quote.h"
#include "report/report.h"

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
