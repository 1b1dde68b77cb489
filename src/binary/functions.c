#include "binary/functions.h"

#include "binary/dwarf/debug.h"
#include "binary/unit_choice.h"

typedef PG_VEC(struct pg_function_range) claims;

static struct pg_function_range claim(struct pg_functions *functions, struct pg_str text, struct pg_range range,
                                      claims *all)
{
    uint32_t name = pg_names_intern(functions->names, text);
    pg_vec_extend(&functions->by_name, name + (size_t)1);
    if (!functions->by_name.items[name]) {
        pg_vec_push(&functions->all, (struct pg_function){.name = name});
        functions->by_name.items[name] = (uint32_t)functions->all.count;
    }
    struct pg_function_range part = {range, functions->by_name.items[name] - 1};
    functions->all.items[part.function].range_count++;
    pg_vec_push(all, part);
    return part;
}

static bool part_before(const struct pg_function_range *a, const struct pg_function_range *b, const void *context)
{
    (void)context;
    return a->range.start < b->range.start;
}

PG_DEFINE_SORT(sort_parts, struct pg_function_range, part_before)

static void list_parts(struct pg_functions *functions, const claims *all)
{
    functions->by_start.count = 0;
    pg_vec_append(&functions->by_start, all->items, all->count);
    sort_parts(functions->by_start.items, functions->by_start.count, NULL);
    size_t kept = 0;
    PG_EACH (part, &functions->by_start)
        if (!kept || functions->by_start.items[kept - 1].range.start != part->range.start)
            functions->by_start.items[kept++] = *part;
    functions->by_start.count = kept;
}

static void add_symbols(struct pg_functions *functions, const bool *chosen, claims *all)
{
    const struct pg_symbols *symbols = &functions->binary->symbols;
    const struct pg_debug *debug = functions->binary->debug;
    struct pg_function_range added = {0};
    PG_EACH (symbol, &symbols->all) {
        const struct pg_compile_unit *unit = pg_debug_unit_at(debug, symbol->pc);
        if (!symbol->is_function || !symbol->size || (unit && !chosen[unit - debug->units.items]))
            continue;
        struct pg_str name = pg_name_of_origin(pg_symbol_name(symbols, symbol));
        const struct pg_function_range *part = pg_functions_range_at(functions, symbol->pc);
        if (!part && symbol->pc < added.range.end)
            part = &added;
        if (!part) {
            added = claim(functions, name, (struct pg_range){symbol->pc, symbol->pc + symbol->size}, all);
            functions->all.items[added.function].naming = PG_NAMED_BY_SYMBOL;
        } else if (!pg_str_equal(name, pg_names_text(functions->names, functions->all.items[part->function].name))) {
            functions->all.items[part->function].naming = PG_NAMES_DISAGREE;
            pg_vec_push(&functions->aliases, (struct pg_keyed){part->function, pg_guid_of(name)});
        }
    }
}

static void group_ranges(struct pg_functions *functions, const claims *all)
{
    uint32_t next = 0;
    PG_EACH (function, &functions->all) {
        function->first_range = next;
        next += function->range_count;
        function->range_count = 0;
    }
    pg_vec_extend(&functions->ranges, next);
    PG_EACH (part, all) {
        struct pg_function *function = &functions->all.items[part->function];
        functions->ranges.items[function->first_range + function->range_count++] = part->range;
    }
}

struct pg_error *pg_functions_load(struct pg_functions *functions, struct pg_binary *binary, struct pg_names *names,
                                   const struct pg_function_options *options)
{
    functions->binary = binary;
    functions->names = names;
    PG_TRY(pg_debug_open(binary->debug));
    PG_AUTO_FREE bool *chosen = pg_alloc(binary->debug->units.count, sizeof *chosen);
    PG_TRY(pg_units_choose(binary, options->all ? NULL : options->pcs, options->threads, chosen));

    PG_AUTO_FREE claims all = {0};
    PG_EACH (unit, &binary->debug->units)
        if (chosen[unit - binary->debug->units.items])
            PG_EACH (subprogram, &unit->subprograms)
                if (subprogram->name.size)
                    claim(functions, subprogram->name, subprogram->range, &all);
    list_parts(functions, &all);
    if (options->from_symbols) {
        add_symbols(functions, chosen, &all);
        list_parts(functions, &all);
    }
    group_ranges(functions, &all);
    for (size_t i = 0; options->pcs && i < options->pcs->count; i++) {
        struct pg_function *function = pg_functions_at(functions, options->pcs->items[i]);
        if (function)
            function->sampled = true;
    }
    return NULL;
}

void pg_functions_deinit(struct pg_functions *functions)
{
    free(functions->all.items);
    free(functions->ranges.items);
    free(functions->by_start.items);
    free(functions->by_name.items);
    free(functions->aliases.items);
}

const struct pg_function_range *pg_functions_range_at(const struct pg_functions *functions, uint32_t pc)
{
    const struct pg_function_range *parts = functions->by_start.items;
    size_t after;
    PG_PARTITION(after, functions->by_start.count, parts[after].range.start <= pc);
    return after && pc < parts[after - 1].range.end ? &parts[after - 1] : NULL;
}

const struct pg_function_range *pg_functions_range_near(const struct pg_functions *functions,
                                                        const struct pg_function_range *last, uint32_t pc)
{
    bool inside = last && pc >= last->range.start && pc < last->range.end &&
                  (last == &pg_vec_last(&functions->by_start) || pc < last[1].range.start);
    return inside ? last : pg_functions_range_at(functions, pc);
}

struct pg_function *pg_functions_at(const struct pg_functions *functions, uint32_t pc)
{
    const struct pg_function_range *part = pg_functions_range_at(functions, pc);
    return part ? &functions->all.items[part->function] : NULL;
}

struct pg_function *pg_functions_named(const struct pg_functions *functions, uint32_t name)
{
    uint32_t number = name < functions->by_name.count ? functions->by_name.items[name] : 0;
    return number ? &functions->all.items[number - 1] : NULL;
}

struct pg_function *pg_functions_entered_at(const struct pg_functions *functions, uint32_t pc, bool clones_too)
{
    const struct pg_function_range *part = pg_functions_range_at(functions, pc);
    if (!part || part->range.start != pc)
        return NULL;
    struct pg_function *function = &functions->all.items[part->function];
    const struct pg_symbols *symbols = &functions->binary->symbols;
    struct pg_symbol_slice run = pg_symbols_within(symbols, part->range.start, part->range.end);
    PG_EACH (symbol, &run) {
        struct pg_str name = pg_symbol_name(symbols, symbol);
        if (function->naming != PG_NAMED_BY_DWARF || (clones_too && !pg_str_find(name, ".cold")) ||
            pg_str_equal(pg_name_canonical(name), pg_names_text(functions->names, function->name)))
            return function;
    }
    return function->range_count == 1 && (run.count || !symbols->complete) ? function : NULL;
}
