#include "binary/functions.h"

void pg_functions_deinit(struct pg_functions *functions)
{
    free(functions->all.items);
    free(functions->ranges.items);
    free(functions->by_start.items);
    free(functions->buckets.items);
    free(functions->by_name.items);
    free(functions->aliases.items);
}

const struct pg_function_range *pg_functions_range_at(const struct pg_functions *functions, uint32_t pc)
{
    const struct pg_function_range *ranges = functions->by_start.items;
    size_t bucket = (size_t)pc >> functions->shift, after;
    if (bucket + 1 >= functions->buckets.count)
        return NULL;
    size_t first = functions->buckets.items[bucket];
    PG_PARTITION(after, functions->buckets.items[bucket + 1] - first, ranges[first + after].range.start <= pc);
    after += first;
    return after && pc < ranges[after - 1].range.end ? &ranges[after - 1] : NULL;
}

const struct pg_function_range *pg_functions_range_near(const struct pg_functions *functions,
                                                        const struct pg_function_range *last, uint32_t pc)
{
    bool inside = last && pc >= last->range.start && pc < last->range.end &&
                  (last == &pg_vec_last(&functions->by_start) || pc < last[1].range.start);
    return inside ? last : pg_functions_range_at(functions, pc);
}

struct pg_function *pg_functions_named(const struct pg_functions *functions, uint32_t name)
{
    uint32_t index = name < functions->by_name.count ? functions->by_name.items[name] : 0;
    return index < functions->all.count && functions->all.items[index].name == name ? &functions->all.items[index]
                                                                                    : NULL;
}

struct pg_function *pg_functions_entered_at(const struct pg_functions *functions, uint32_t pc, bool clones_too)
{
    const struct pg_function_range *found = pg_functions_range_at(functions, pc);
    if (!found || found->range.start != pc)
        return NULL;
    struct pg_function *function = &functions->all.items[found->function];
    const struct pg_symbols *symbols = &functions->binary->symbols;
    struct pg_symbol_slice inside = pg_symbols_within(symbols, found->range.start, found->range.end);
    PG_EACH (symbol, &inside) {
        struct pg_str name = pg_symbol_name(symbols, symbol);
        if (function->naming != PG_NAMED_BY_DWARF || (clones_too && !pg_str_find(name, ".cold")) ||
            pg_str_equal(pg_name_canonical(name), pg_names_text(functions->names, function->name)))
            return function;
    }
    return function->range_count == 1 && (inside.count || !symbols->complete) ? function : NULL;
}
