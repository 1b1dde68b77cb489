#include <inttypes.h>

#include "base/demangle.h"
#include "base/quote.h"
#include "memprof/order.h"
#include "memprof/show.h"

struct row {
    uint64_t bytes, count;
    double lifetime, rate; /* means, in ms and in accesses per byte per second */
    uint32_t stack, rank;
};

typedef PG_VEC(struct row) rows;

static bool is_larger(const struct row *a, const struct row *b, const void *context)
{
    (void)context;
    return a->bytes != b->bytes ? a->bytes > b->bytes : a->rank < b->rank;
}

static bool is_colder(const struct row *a, const struct row *b, const void *context)
{
    if (a->rate != b->rate)
        return a->rate < b->rate;
    return a->lifetime != b->lifetime ? a->lifetime > b->lifetime : is_larger(a, b, context);
}

PG_DEFINE_SORT(sort_by_size, struct row, is_larger)
PG_DEFINE_SORT(sort_by_coldness, struct row, is_colder)

static bool is_chosen(const struct pg_heap_view *view, uint32_t stack)
{
    const struct pg_heap *heap = &view->loaded->heap;
    for (size_t depth = 0; depth < heap->stacks.items[stack].count; depth++)
        if (view->chosen[pg_heap_frame_at(heap, stack, depth)->function])
            return true;
    return false;
}

static void collect(const struct pg_heap_view *view, rows *ret)
{
    const struct pg_heap *heap = &view->loaded->heap;
    PG_AUTO_HEAP_ORDER struct pg_heap_order order;
    pg_heap_order_init(&order, heap);
    for (size_t i = 0; i < heap->allocations.count; i++) {
        uint32_t stack = heap->allocations.items[i].stack;
        uint64_t count = pg_heap_value(heap, i, PG_HEAP_ALLOC_COUNT);
        double divisor = (double)PG_MAX(count, 1);
        if (is_chosen(view, stack))
            pg_vec_push(ret,
                        (struct row){pg_heap_value(heap, i, PG_HEAP_TOTAL_SIZE), count,
                                     (double)pg_heap_value(heap, i, PG_HEAP_TOTAL_LIFETIME) / divisor,
                                     (double)pg_heap_value(heap, i, PG_HEAP_TOTAL_LIFETIME_DENSITY) / divisor / 100,
                                     stack, order.stacks.ranks.items[stack]});
    }
}

static void put_context(pg_buffer *out, const struct pg_heap *heap, uint32_t stack)
{
    PG_AUTO_FREE pg_buffer name = {0};
    for (size_t depth = 0; depth < heap->stacks.items[stack].count; depth++) {
        const struct pg_heap_frame *frame = pg_heap_frame_at(heap, stack, depth);
        const struct pg_heap_function *function = &heap->functions.items[frame->function];
        name.count = 0;
        if (function->name.size)
            pg_demangle(function->name, &name);
        else
            pg_buffer_printf(&name, "0x%" PRIx64, function->guid);
        pg_buffer_text(out, depth ? " <- " : "");
        pg_buffer_printable(out, pg_buffer_str(&name));
        pg_buffer_printf(out, "%+" PRId32 ":%" PRIu32, (int32_t)frame->line_offset, frame->column);
    }
}

static struct pg_error *put_table(const struct pg_heap_view *view, const char *title, const rows *all, uint64_t count)
{
    PG_AUTO_FREE pg_buffer out = {0};
    pg_buffer_printf(&out, "%s\n%14s %11s %13s %16s  context\n", title, "bytes", "allocations", "lifetime (ms)",
                     "accesses/byte/s");
    for (size_t i = 0; i < PG_MIN(count, all->count); i++) {
        const struct row *row = &all->items[i];
        pg_buffer_printf(&out, "%14" PRIu64 " %11" PRIu64 " %13.1f %16.2f  ", row->bytes, row->count, row->lifetime,
                         row->rate);
        put_context(&out, &view->loaded->heap, row->stack);
        pg_buffer_text(&out, "\n");
        PG_TRY(view->write(pg_buffer_str(&out)));
        out.count = 0;
    }
    return view->write(pg_buffer_str(&out));
}

struct pg_error *pg_heap_show_top(const struct pg_heap_view *view, uint64_t count)
{
    PG_AUTO_FREE rows all = {0};
    collect(view, &all);
    sort_by_size(all.items, all.count, NULL);
    PG_TRY(put_table(view, "Largest contexts", &all, count));
    sort_by_coldness(all.items, all.count, NULL);
    return put_table(view, "\nColdest contexts", &all, count);
}
