#include "profgen/definitions.h"

#include "base/threads.h"
#include "binary/dwarf/debug.h"
#include "binary/dwarf/ranges.h"
#include "binary/dwarf/walk.h"
#include "profgen/symbolize/gcc_names.h"
#include "profile/encoding.h"
#include "profile/gcc_fold.h"

struct found_function {
    uint32_t name, line;
    struct pg_file_ref file;
};

struct searched_unit {
    const struct pg_compile_unit *unit;
    PG_VEC(struct found_function) found;
};

struct definition_search {
    const struct pg_binary *binary;
    const struct pg_definition_query *query;
    PG_VEC(struct searched_unit) units;
};

static void definition_search_deinit(struct definition_search *search)
{
    PG_EACH (unit, &search->units)
        free(unit->found.items);
    free(search->units.items);
}

struct pg_str pg_lookup_name(struct pg_str name, uint32_t gcov_version)
{
    return gcov_version ? pg_name_in_gcc(name, gcov_version) : pg_name_canonical(name);
}

static void choose_units(const struct definition_search *search, bool *chosen)
{
    const struct pg_symbols *symbols = &search->binary->symbols;
    const struct pg_debug *debug = search->binary->debug;
    memset(chosen, !symbols->complete, debug->units.count);
    size_t place = 0;
    PG_EACH (symbol, &symbols->all) {
        const struct pg_unit_range *around = pg_unit_map_advance(&debug->map, &place, symbol->pc);
        if (!around || chosen[around->unit])
            continue;
        struct pg_str name = pg_symbol_name(symbols, symbol);
        chosen[around->unit] = pg_names_find(search->query->names, pg_lookup_name(name, search->query->gcov_version)) ||
                               pg_names_find(search->query->names, pg_name_of_origin(name));
    }
}

/* Replaces a name of the debug information by the one that gcc looks up, or by empty text if the entry is of no
 * concern. */
static struct pg_error *name_for_gcc(const struct definition_search *search, const struct pg_compile_unit *unit,
                                     const struct pg_entry *entry, pg_ranges *ranges, struct pg_str *name)
{
    if (entry->tag == DW_TAG_inlined_subroutine) {
        /* g++ gives a function with internal linkage only a plain name, which all of its overloads share. */
        if (pg_str_starts(unit->producer, "GNU C++") && !pg_str_starts(*name, "_Z"))
            name->size = 0;
        return NULL;
    }
    PG_TRY(pg_entry_ranges(unit->entries, entry, unit->setting->text, ranges));
    if (ranges->count)
        *name = pg_gcc_function_name(&search->binary->symbols, ranges->items->start, *name);

    /* Older releases take a part such as f._omp_fn.0 for f itself. It has a line of its own, but is no namesake. */
    if (pg_lookup_name(*name, search->query->gcov_version).size != pg_name_in_gcc(*name, PG_GCOV_WITH_FILES).size)
        name->size = 0;
    return NULL;
}

static struct pg_error *search_unit(void *context, size_t index)
{
    const struct definition_search *search = context;
    const struct pg_definition_query *query = search->query;
    struct searched_unit *searched = &search->units.items[index];
    const struct pg_compile_unit *unit = searched->unit;
    PG_CLEANUP(pg_table_deinit) struct pg_table seen = {0}; /* by the address of a name, and its line */
    PG_AUTO_FREE struct pg_identity_cache *identities = pg_alloc(1, sizeof *identities);
    PG_AUTO_FREE pg_ranges ranges = {0};
    struct pg_walk walk = pg_walk_begin(unit->entries, unit->entries->first_entry, PG_WALK_FUNCTIONS_AND_INLINED_CALLS);
    for (struct pg_entry entry; pg_walk_next(&walk, &entry);) {
        struct pg_identity function;
        PG_TRY(pg_entry_identity_cached(identities, unit->entries, &entry, &function));
        if (query->gcov_version)
            PG_TRY(name_for_gcc(search, unit, &entry, &ranges, &function.name));
        if (!function.name.size || pg_table_get(&seen, (uintptr_t)function.name.data, function.line))
            continue;
        pg_table_put(&seen, (uintptr_t)function.name.data, function.line, 1);
        struct found_function found = {
            .name = pg_names_find(query->names, pg_lookup_name(function.name, query->gcov_version)),
            .line = function.line};
        if (!found.name)
            continue;
        PG_TRY(pg_compile_unit_decl_file(unit, &entry, &found.file));
        pg_vec_push(&searched->found, found);
    }
    pg_compile_unit_note_read(unit);
    return pg_walk_check_whole_unit(&walk);
}

struct pg_error *pg_definitions_find(struct pg_binary *binary, const struct pg_definition_query *query,
                                     struct pg_source_files *files, pg_named_definitions *ret)
{
    struct pg_debug *debug = binary->debug;
    PG_TRY(pg_debug_open(debug, query->threads));
    PG_CLEANUP(definition_search_deinit) struct definition_search search = {.binary = binary, .query = query};
    PG_AUTO_FREE bool *chosen = pg_alloc(debug->units.count, sizeof *chosen);
    choose_units(&search, chosen);
    PG_TRY(pg_debug_index_units(debug, chosen, true, query->threads));
    for (size_t i = 0; i < debug->units.count; i++)
        if (chosen[i])
            pg_vec_push(&search.units, (struct searched_unit){.unit = &debug->units.items[i]});
    if (query->only_across_units && search.units.count < 2)
        return NULL;
    PG_TRY(pg_parallel(query->threads, search.units.count, search_unit, &search));
    PG_EACH (unit, &search.units) {
        PG_EACH (found, &unit->found) {
            struct pg_named_definition named = {found->name, {.line = found->line}};
            PG_TRY(pg_source_files_add(files, found->file, &named.definition.file));
            pg_vec_push(ret, named);
        }
    }
    return NULL;
}
