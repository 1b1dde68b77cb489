/* Filling the table of functions. Every range of the chosen units is a candidate. They are many, and few are kept, so
 * the work on them uses only addresses and hashes; names are read for those that are kept. */
#include "binary/functions.h"

#include "base/phases.h"
#include "binary/dwarf/debug.h"
#include "binary/unit_choice.h"

#define NOT_KEPT UINT32_MAX

struct function_candidate {
    struct pg_range range;
    const struct pg_subprogram_range *subprogram; /* NULL if only a symbol names it */
    const struct pg_symbol *symbol;
    uint32_t name_hash;
    uint32_t function; /* or NOT_KEPT */
};

struct function_loader {
    struct pg_functions *functions;
    PG_VEC(struct function_candidate) candidates;
    pg_keyeds by_start;          /* for each start, the index of the first candidate that has it */
    pg_keyeds symbol_owners;     /* a symbol's index, and the index of the candidate in which it lies */
    struct pg_table kept_hashes; /* a set */
};

static void function_loader_deinit(struct function_loader *loader)
{
    free(loader->candidates.items);
    free(loader->by_start.items);
    free(loader->symbol_owners.items);
    pg_table_deinit(&loader->kept_hashes);
}

static struct pg_str name_of_symbol(const struct function_loader *loader, const struct pg_symbol *symbol)
{
    return pg_name_of_origin(pg_symbol_name(&loader->functions->binary->symbols, symbol));
}

/* Puts the candidates from `first` on into by_start. */
static void order_candidates(struct function_loader *loader, size_t first)
{
    pg_keyeds *order = &loader->by_start;
    pg_vec_reserve(order, order->count + loader->candidates.count - first);
    for (size_t i = first; i < loader->candidates.count; i++)
        pg_vec_push(order, (struct pg_keyed){loader->candidates.items[i].range.start, i});
    pg_sort_keyed(order->items, order->count);
    PG_KEEP_IF(item, order, item == order->items || item[-1].key != item->key);
}

/* The candidate that holds pc, or NULL. The pcs must rise from call to call; *passed starts at 0 and keeps the place.
 */
static struct function_candidate *advance_to(const struct function_loader *loader, size_t *passed, uint32_t pc)
{
    const struct pg_keyed *order = loader->by_start.items;
    while (*passed < loader->by_start.count && order[*passed].key <= pc)
        ++*passed;
    struct function_candidate *last = *passed ? &loader->candidates.items[order[*passed - 1].value] : NULL;
    return last && pc < last->range.end ? last : NULL;
}

static void add_subprograms(struct function_loader *loader, const bool *chosen)
{
    const struct pg_debug *debug = loader->functions->binary->debug;
    for (size_t i = 0; i < debug->units.count; i++)
        if (chosen[i])
            PG_EACH (subprogram, &debug->units.items[i].subprograms)
                if (subprogram->name.size)
                    pg_vec_push(&loader->candidates, (struct function_candidate){subprogram->range, subprogram, NULL,
                                                                                 subprogram->name_hash, NOT_KEPT});
    order_candidates(loader, 0);
}

/* llvm-profgen gives a function a range for each unit that has a copy of it. The pre-inliner's sizes grow with their
 * number, so the copies in the units that were not read count too. */
static void add_hidden_copies(struct function_loader *loader, const bool *chosen)
{
    size_t passed = 0;
    PG_EACH (hidden, &loader->functions->binary->debug->map.hidden) {
        const struct function_candidate *visible = advance_to(loader, &passed, hidden->range.start);
        if (chosen[hidden->unit] || !visible || !pg_range_equal(visible->range, hidden->range))
            continue;
        struct function_candidate copy = *visible;
        pg_vec_push(&loader->candidates, copy);
    }
}

/* Makes a candidate of each function symbol that lies in none, and notes for each symbol in which it lies. */
static void add_symbols(struct function_loader *loader, const bool *chosen)
{
    const struct pg_symbols *symbols = &loader->functions->binary->symbols;
    const struct pg_unit_map *map = &loader->functions->binary->debug->map;
    size_t from_dwarf = loader->candidates.count, passed = 0, place = 0;
    PG_EACH (symbol, &symbols->all) {
        const struct pg_unit_range *around = pg_unit_map_advance(map, &place, symbol->pc);
        if (!symbol->is_function || !symbol->size || (around && !chosen[around->unit]))
            continue;
        const struct function_candidate *owner = advance_to(loader, &passed, symbol->pc);
        if (!owner &&
            (loader->candidates.count == from_dwarf || pg_vec_last(&loader->candidates).range.end <= symbol->pc)) {
            struct pg_range range = {symbol->pc, symbol->pc + symbol->size};
            uint32_t hash = (uint32_t)pg_str_hash(name_of_symbol(loader, symbol));
            pg_vec_push(&loader->candidates, (struct function_candidate){range, NULL, symbol, hash, NOT_KEPT});
        }
        size_t index = owner ? loader->by_start.items[passed - 1].value : loader->candidates.count - 1;
        pg_vec_push(&loader->symbol_owners, (struct pg_keyed){(size_t)(symbol - symbols->all.items), index});
    }
    order_candidates(loader, from_dwarf);
}

static uint32_t find_or_add_function(struct pg_functions *functions, struct pg_str text)
{
    uint32_t name = pg_names_intern(functions->names, text);
    const struct pg_function *known = pg_functions_named(functions, name);
    if (known)
        return (uint32_t)(known - functions->all.items);
    pg_vec_extend(&functions->by_name, name + (size_t)1);
    functions->by_name.items[name] = (uint32_t)functions->all.count;
    pg_vec_push(&functions->all, (struct pg_function){.name = name});
    return functions->by_name.items[name];
}

/* Makes functions of the candidates that have the name of a sampled one, or of all. Two names with one hash only keep
 * a function too many. */
static void keep_candidates(struct function_loader *loader, const struct pg_function_options *options)
{
    size_t passed = 0;
    const struct function_candidate *last = NULL;
    for (size_t i = 0; !options->all && i < options->pcs->count; i++) {
        const struct function_candidate *sampled = advance_to(loader, &passed, options->pcs->items[i]);
        if (sampled && sampled != last)
            pg_table_put(&loader->kept_hashes, sampled->name_hash, 0, true);
        last = sampled;
    }
    PG_EACH (candidate, &loader->candidates) {
        if (!options->all && !pg_table_get(&loader->kept_hashes, candidate->name_hash, 0))
            continue;
        struct pg_str name =
            candidate->subprogram ? candidate->subprogram->name : name_of_symbol(loader, candidate->symbol);
        candidate->function = find_or_add_function(loader->functions, name);
        loader->functions->all.items[candidate->function].range_count++;
    }
}

static void compare_with_symbols(const struct function_loader *loader)
{
    struct pg_functions *functions = loader->functions;
    PG_EACH (pair, &loader->symbol_owners) {
        const struct pg_symbol *symbol = &functions->binary->symbols.all.items[pair->key];
        const struct function_candidate *owner = &loader->candidates.items[pair->value];
        if (owner->function == NOT_KEPT)
            continue;
        struct pg_function *function = &functions->all.items[owner->function];
        struct pg_str name = name_of_symbol(loader, symbol);
        if (owner->symbol == symbol) {
            function->naming = PG_NAMED_BY_SYMBOL;
        } else if (!pg_str_equal(name, pg_names_text(functions->names, function->name))) {
            function->naming = PG_NAMES_DISAGREE;
            pg_vec_push(&functions->aliases, (struct pg_keyed){owner->function, pg_guid_of(name)});
        }
    }
}

static void list_ranges(const struct function_loader *loader)
{
    struct pg_functions *functions = loader->functions;
    uint32_t next = 0;
    PG_EACH (function, &functions->all) {
        function->first_range = next;
        next += function->range_count;
        function->range_count = 0;
    }
    pg_vec_extend(&functions->ranges, next);
    PG_EACH (candidate, &loader->candidates) {
        if (candidate->function == NOT_KEPT)
            continue;
        struct pg_function *function = &functions->all.items[candidate->function];
        functions->ranges.items[function->first_range + function->range_count++] = candidate->range;
    }
    PG_EACH (item, &loader->by_start) {
        const struct function_candidate *candidate = &loader->candidates.items[item->value];
        if (candidate->function != NOT_KEPT)
            pg_vec_push(&functions->by_start, (struct pg_function_range){candidate->range, candidate->function});
    }
}

static void fill_buckets(struct pg_functions *functions)
{
    size_t size = functions->binary->text.size, count = functions->by_start.count;
    while (size >> functions->shift > 2 * count)
        functions->shift++;
    pg_vec_extend(&functions->buckets, (size >> functions->shift) + 2);
    uint32_t *buckets = functions->buckets.items;
    PG_EACH (item, &functions->by_start)
        buckets[((size_t)item->range.start >> functions->shift) + 1]++;
    for (size_t i = 1; i < functions->buckets.count; i++)
        buckets[i] += buckets[i - 1];
}

static void mark_sampled(const struct function_loader *loader, const pg_u32s *pcs)
{
    if (!pcs) {
        PG_EACH (function, &loader->functions->all)
            function->sampled = true;
        return;
    }
    size_t passed = 0;
    PG_EACH (pc, pcs) {
        const struct function_candidate *candidate = advance_to(loader, &passed, *pc);
        if (candidate)
            loader->functions->all.items[candidate->function].sampled = true;
    }
}

struct pg_error *pg_functions_load(struct pg_functions *functions, struct pg_binary *binary, struct pg_names *names,
                                   const struct pg_function_options *options)
{
    functions->binary = binary;
    functions->names = names;
    functions->threads = options->threads;
    pg_phase("open_debug_info");
    PG_TRY(pg_debug_open(binary->debug, options->threads));
    pg_phase("index_units");
    PG_AUTO_FREE bool *chosen = pg_alloc(binary->debug->units.count, sizeof *chosen);
    PG_TRY(pg_units_choose(binary, options->all ? NULL : options->pcs, options->threads, chosen));

    pg_phase("list_functions");
    PG_CLEANUP(function_loader_deinit) struct function_loader loader = {.functions = functions};
    add_subprograms(&loader, chosen);
    if (options->from_symbols)
        add_symbols(&loader, chosen);
    add_hidden_copies(&loader, chosen);
    keep_candidates(&loader, options);
    compare_with_symbols(&loader);
    list_ranges(&loader);
    fill_buckets(functions);
    mark_sampled(&loader, options->pcs);
    return NULL;
}
