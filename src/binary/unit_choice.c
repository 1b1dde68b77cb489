#include "binary/unit_choice.h"

#include "base/threads.h"
#include "binary/dwarf/debug.h"
#include "binary/stems.h"

enum { SYMBOLS_PER_SLICE = 4096 };

static void mark_sampled_units(const struct pg_debug *debug, const pg_u32s *pcs, bool *chosen)
{
    size_t place = 0;
    PG_EACH (pc, pcs) {
        const struct pg_unit_range *found = pg_unit_map_advance(&debug->map, &place, *pc);
        if (found)
            chosen[found->unit] = true;
    }
}

/* The units of the pcs are indexed. Returns false if a sampled function has no symbol that its name leads to, since
 * then its namesakes may have none either. */
static bool add_sampled_stems(const struct pg_binary *binary, const pg_u32s *pcs, struct pg_stems *stems)
{
    const struct pg_symbols *symbols = &binary->symbols;
    uint32_t done = 0;
    size_t place = 0;
    PG_EACH (pc, pcs) {
        if (*pc < done)
            continue;
        const struct pg_unit_range *around = pg_unit_map_advance(&binary->debug->map, &place, *pc);
        const struct pg_compile_unit *unit = around ? &binary->debug->units.items[around->unit] : NULL;
        const struct pg_subprogram_range *subprogram = unit ? pg_compile_unit_subprogram_at(unit, *pc) : NULL;
        uint32_t start = subprogram ? subprogram->range.start : pg_symbols_start_up_to(symbols, *pc);
        struct pg_symbol_slice own = pg_symbols_within(symbols, start, *pc + 1);
        bool findable = !subprogram;
        PG_EACH (symbol, &own) {
            struct pg_str name = pg_symbol_name(symbols, symbol);
            pg_stems_add_symbol(stems, name);
            findable = findable || pg_str_equal(subprogram->name, name) ||
                       pg_stems_add_function(stems, subprogram->name, name);
        }
        if (!findable)
            return false;
        done = subprogram ? subprogram->range.end : *pc + 1;
    }
    return true;
}

struct namesake_search {
    const struct pg_binary *binary;
    const struct pg_stems *stems;
    const bool *chosen;
    atomic_bool *found; /* for each unit */
};

static struct pg_error *search_symbols(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    const struct namesake_search *search = context;
    const struct pg_symbols *symbols = &search->binary->symbols;
    const struct pg_unit_map *map = &search->binary->debug->map;
    size_t place = pg_unit_map_from(map, symbols->all.items[first].pc);
    for (size_t i = first; i < end; i++) {
        const struct pg_symbol *symbol = &symbols->all.items[i];
        const struct pg_unit_range *around = pg_unit_map_advance(map, &place, symbol->pc);
        if (!around || search->chosen[around->unit])
            continue;
        atomic_bool *found = &search->found[around->unit];
        if (!atomic_load_explicit(found, memory_order_relaxed) &&
            pg_stems_match(search->stems, pg_symbol_name(symbols, symbol)))
            atomic_store_explicit(found, true, memory_order_relaxed);
    }
    return NULL;
}

/* Whether the symbols show that the range is exactly one function. Its aliases, such as a constructor's variants, have
 * names that differ in one place at most. Functions that a linker has merged seldom do. */
static bool is_one_function(const struct pg_symbols *symbols, struct pg_range range, struct pg_symbol_slice inside)
{
    PG_EACH (symbol, &inside) {
        if (symbol->pc != range.start || symbol->size != range.end - range.start)
            return false;
        if (symbol == inside.items)
            continue;
        struct pg_str first = pg_symbol_name(symbols, inside.items), name = pg_symbol_name(symbols, symbol);
        size_t differences = 0;
        for (size_t i = 0; name.size == first.size && i < name.size; i++)
            differences += name.data[i] != first.data[i];
        if (name.size != first.size || differences > 1 || !pg_str_starts(name, "_ZN"))
            return false;
    }
    return true;
}

static bool may_hide_namesake(const struct pg_symbols *symbols, const struct pg_stems *stems, struct pg_range range)
{
    struct pg_symbol_slice inside = pg_symbols_within(symbols, range.start, range.end);
    if (is_one_function(symbols, range, inside))
        return false;
    PG_EACH (symbol, &inside)
        if (pg_stems_match(stems, pg_symbol_name(symbols, symbol)))
            return true;
    return false;
}

static void mark_hidden_units(const struct pg_binary *binary, const struct pg_stems *stems, bool *chosen)
{
    struct pg_range judged = {0};
    bool needed = false;
    PG_EACH (hidden, &binary->debug->map.hidden) {
        if (!pg_range_equal(hidden->range, judged))
            needed = may_hide_namesake(&binary->symbols, stems, hidden->range);
        judged = hidden->range;
        chosen[hidden->unit] |= needed;
    }
}

static struct pg_error *mark_units_of_namesakes(const struct pg_binary *binary, const struct pg_stems *stems,
                                                unsigned threads, bool *chosen)
{
    size_t count = binary->debug->units.count;
    PG_AUTO_FREE atomic_bool *found = pg_alloc(count, sizeof *found);
    struct namesake_search search = {binary, stems, chosen, found};
    PG_TRY(pg_parallel_slices(threads, binary->symbols.all.count, SYMBOLS_PER_SLICE, search_symbols, &search));
    for (size_t i = 0; i < count; i++)
        chosen[i] |= found[i];
    mark_hidden_units(binary, stems, chosen);
    return NULL;
}

struct pg_error *pg_units_choose(struct pg_binary *binary, const pg_u32s *pcs, unsigned threads, bool *ret)
{
    struct pg_debug *debug = binary->debug;
    PG_CLEANUP(pg_stems_deinit) struct pg_stems stems = {0};
    if (pcs) {
        mark_sampled_units(debug, pcs, ret);
        PG_TRY(pg_debug_index_units(debug, ret, false, threads));
        if (!memchr(ret, false, debug->units.count))
            return NULL;
    }
    if (pcs && binary->symbols.complete && add_sampled_stems(binary, pcs, &stems))
        PG_TRY(mark_units_of_namesakes(binary, &stems, threads, ret));
    else
        memset(ret, true, debug->units.count);
    return pg_debug_index_units(debug, ret, pcs, threads);
}
