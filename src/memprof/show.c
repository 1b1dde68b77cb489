#include "memprof/show.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "base/json.h"
#include "base/names.h"
#include "memprof/order.h"

enum { PIECE = 1 << 18 };

struct printer {
    const struct pg_heap_view *view;
    const struct pg_heap *heap;
    bool for_llvm;
    pg_buffer *out;
};

struct pg_error *pg_heap_choose(const struct pg_heap *heap, const char *pattern, bool **ret)
{
    bool *chosen = *ret = pg_alloc(heap->functions.count, sizeof *chosen);
    if (!pattern) {
        memset(chosen, true, heap->functions.count);
        return NULL;
    }
    struct pg_str digits = pg_str_of(pattern);
    uint64_t guid;
    if (!pg_str_eat(&digits, "0x") || !pg_str_to_hex(digits, &guid))
        guid = pg_guid_of(pg_str_of(pattern));
    PG_AUTO_FREE pg_buffer demangled = {0};
    bool any = false;
    for (size_t i = 0; i < heap->functions.count; i++) {
        const struct pg_heap_function *function = &heap->functions.items[i];
        demangled.count = 0;
        pg_demangle(function->name, &demangled);
        any |= chosen[i] = function->guid == guid || pg_str_find(function->name, pattern) ||
                           pg_str_find(pg_buffer_str(&demangled), pattern);
    }
    return any ? NULL
               : pg_error_hinted(
                     PG_ERROR_BAD_INPUT, PG_HINT_PROFILED_BINARY,
                     "no function of the profile matches \"%s\"\nan indexed profile stores no names: give a "
                     "whole mangled name, or the profiled binary",
                     pattern);
}

static void put_number(pg_buffer *out, const char *label, uint64_t value)
{
    pg_buffer_text(out, label);
    pg_buffer_decimal(out, value);
}

static void put_guid(pg_buffer *out, const char *label, uint64_t guid)
{
    pg_buffer_text(out, label);
    pg_buffer_text(out, "0x");
    pg_buffer_hex(out, guid);
}

static void put_function(const struct printer *printer, const char *guid_label, const char *name_label, uint32_t index)
{
    const struct pg_heap_function *function = &printer->heap->functions.items[index];
    put_guid(printer->out, guid_label, function->guid);
    if (function->name.size && !printer->for_llvm) {
        pg_buffer_text(printer->out, name_label);
        pg_json_string(&(struct pg_json){.out = printer->out}, NULL, function->name); /* a JSON string is YAML too */
    }
}

static void put_stack(const struct printer *printer, const char *heading, uint32_t stack)
{
    pg_buffer_text(printer->out, heading);
    for (size_t depth = 0; depth < printer->heap->stacks.items[stack].count; depth++) {
        const struct pg_heap_frame *frame = pg_heap_frame_at(printer->heap, stack, depth);
        put_function(printer, "          - { Function: ", ", Name: ", frame->function);
        put_number(printer->out, ", LineOffset: ", frame->line_offset);
        put_number(printer->out, ", Column: ", frame->column);
        pg_buffer_text(printer->out, frame->is_inline ? ", IsInlineFrame: true }\n" : ", IsInlineFrame: false }\n");
    }
}

static void put_field(const struct printer *printer, size_t field, uint64_t value)
{
    pg_buffer *out = printer->out;
    if (printer->heap->missing_fields >> field & 1 || (field == PG_HEAP_HISTOGRAM_POINTER && !printer->for_llvm))
        return;
    pg_buffer_spaces(out, 10);
    pg_buffer_text(out, pg_heap_fields[field].name);
    if ((field == PG_HEAP_ALLOC_CPU || field == PG_HEAP_DEALLOC_CPU) && value == UINT32_MAX && !printer->for_llvm)
        pg_buffer_text(out, ": unknown");
    else
        put_number(out, ": ", value);
    if (pg_heap_fields[field].unit && !printer->for_llvm) {
        pg_buffer_text(out, "  # ");
        pg_buffer_text(out, pg_heap_fields[field].unit);
    }
    pg_buffer_text(out, "\n");
}

static void put_list(pg_buffer *out, const char *heading, struct pg_u64_span list,
                     void (*put_item)(pg_buffer *, const char *, uint64_t))
{
    PG_EACH (item, &list)
        put_item(out, item == list.items ? heading : ", ", *item);
    if (list.count)
        pg_buffer_text(out, " ]\n");
}

static void put_allocation(const struct printer *printer, size_t index)
{
    const struct pg_heap *heap = printer->heap;
    put_stack(printer, "      - Callstack:\n", heap->allocations.items[index].stack);
    pg_buffer_text(printer->out, "        MemInfoBlock:\n");
    for (size_t slot = 0; slot < heap->schema.count; slot++)
        put_field(printer, heap->schema.fields[slot], pg_heap_values(heap, index)[slot]);
    if (!printer->for_llvm)
        put_list(printer->out, "          AccessHistogram: [ ", heap->allocations.items[index].histogram, put_number);
}

static struct pg_error *flush_above(const struct printer *printer, size_t size)
{
    struct pg_str text = pg_buffer_str(printer->out);
    if (text.size <= size)
        return NULL;
    printer->out->count = 0;
    return printer->view->write(text);
}

static struct pg_error *put_record(const struct printer *printer, const struct pg_heap_record *record)
{
    put_function(printer, "  - GUID: ", "\n    Name: ", record->function);
    pg_buffer_text(printer->out, record->allocations.count ? "\n    AllocSites:\n" : "\n");
    PG_EACH (site, &record->allocations) {
        put_allocation(printer, site->value);
        PG_TRY(flush_above(printer, PIECE));
    }
    pg_buffer_text(printer->out, record->calls.count ? "    CallSites:\n" : "");
    PG_EACH (site, &record->calls) {
        const struct pg_heap_call *call = &printer->heap->calls.items[site->value];
        put_stack(printer, "      - Frames:\n", call->stack);
        put_list(printer->out, "        CalleeGuids: [ ", call->callees, put_guid);
        PG_TRY(flush_above(printer, PIECE));
    }
    return NULL;
}

static void put_summary(pg_buffer *out, const struct pg_heap_loader *loaded, const struct pg_heap_order *order)
{
    pg_buffer_printf(out,
                     "Summary:\n  RawProfiles: %zu\n  IndexedProfiles: %zu\n  Segments: %zu\n  AllocationRecords: %zu\n"
                     "  Functions: %zu\n  Stacks: %zu\n",
                     loaded->raw_profiles, loaded->indexed_profiles, loaded->segments.count,
                     loaded->heap.allocations.count, order->records.count, loaded->heap.stacks.count);
    pg_buffer_text(out, loaded->segments.count ? "Segments:\n" : "");
    PG_EACH (segment, &loaded->segments) {
        PG_AUTO_FREE char *id = pg_build_id_text(pg_raw_build_id(segment));
        pg_buffer_printf(out,
                         "  - { BuildId: \"%s\", Start: 0x%" PRIx64 ", End: 0x%" PRIx64 ", LoadBias: 0x%" PRIx64 " }\n",
                         id, segment->start, segment->end, segment->load_bias);
    }
}

struct pg_error *pg_heap_show(const struct pg_heap_view *view, bool for_llvm)
{
    PG_AUTO_FREE pg_buffer out = {0};
    struct printer printer = {view, &view->loaded->heap, for_llvm, &out};
    PG_AUTO_HEAP_ORDER struct pg_heap_order order;
    pg_heap_order_init(&order, printer.heap);
    pg_buffer_text(&out, "---\n");
    if (!for_llvm)
        put_summary(&out, view->loaded, &order);
    pg_buffer_text(&out, "HeapProfileRecords:\n");
    PG_EACH (record, &order.records)
        if (view->chosen[record->function])
            PG_TRY(put_record(&printer, record));
    pg_buffer_text(&out, "...\n");
    return flush_above(&printer, 0);
}
