#include "profgen/symbolize/callees.h"

#include "base/threads.h"

enum { RANGES_PER_TASK = 512 };

struct callee_name {
    uint32_t name;
    uint32_t canonical_size; /* of the name without the suffixes that the compiler ignores */
};

struct callee_search {
    const struct pg_symbolizer *symbolizer;
    bool for_gcc;
    struct callee_name *found; /* for each range of a function */
};

/* Where DWARF and the symbols disagree, the probes tell the name that the compiler will look for. */
static uint32_t name_from_probes(const struct pg_symbolizer *symbolizer, const struct pg_function *function)
{
    const struct pg_probes *probes = &symbolizer->probes;
    struct pg_range_slice ranges = pg_ranges_of_function(&symbolizer->functions, function);
    PG_EACH (range, &ranges) {
        const struct pg_probe *probe = pg_probe_before(probes, pg_probes_from(probes, range->start), range->end);
        if (!probe)
            continue;
        const struct pg_inline_frame *frame = &symbolizer->probe_frames[probe->owner];
        while (frame->caller)
            frame = frame->caller;
        if (frame->name)
            return frame->name;
    }
    return function->name;
}

static struct callee_name find_callee(const struct callee_search *search, uint32_t pc)
{
    const struct pg_symbolizer *symbolizer = search->symbolizer;
    const struct pg_function *function = pg_functions_entered_at(&symbolizer->functions, pc, search->for_gcc);
    if (!function)
        return (struct callee_name){0};
    if (search->for_gcc) {
        uint32_t name = pg_function_name_at(&symbolizer->sources, pc);
        return (struct callee_name){name, (uint32_t)pg_names_text(symbolizer->names, name).size};
    }
    uint32_t name = function->naming == PG_NAMES_DISAGREE ? name_from_probes(symbolizer, function) : function->name;
    return (struct callee_name){name, (uint32_t)pg_name_canonical(pg_names_text(symbolizer->names, name)).size};
}

static void find_callees(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    const struct callee_search *search = context;
    const struct pg_functions *functions = &search->symbolizer->functions;
    for (size_t i = first; i < end; i++)
        if (functions->all.items[functions->by_start.items[i].function].sampled)
            search->found[i] = find_callee(search, functions->by_start.items[i].range.start);
}

void pg_callees_find(struct pg_symbolizer *symbolizer, bool for_gcc, unsigned threads)
{
    size_t count = symbolizer->functions.by_start.count;
    PG_AUTO_FREE struct callee_name *found = pg_alloc(count, sizeof *found);
    struct callee_search search = {symbolizer, for_gcc, found};
    pg_for_slices(threads, count, RANGES_PER_TASK, find_callees, &search);
    for (size_t i = 0; i < count; i++) {
        uint32_t name = found[i].name;
        if (!found[i].canonical_size)
            continue;
        struct pg_str text = pg_names_text(symbolizer->names, name);
        if (text.size != found[i].canonical_size)
            name = pg_names_intern(symbolizer->names, (struct pg_str){text.data, found[i].canonical_size});
        pg_table_put(&symbolizer->callees, symbolizer->functions.by_start.items[i].range.start, 0, name);
    }
}
