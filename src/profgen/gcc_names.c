#include "profgen/gcc_names.h"

#include <dwarf.h>

#include "binary/dwarf/file_table.h"

/* The file that declares the function of an entry, or empty text. */
static struct pg_str file_of(struct pg_gcc_namer *namer, const struct pg_compile_unit *unit, uint64_t offset)
{
    struct pg_walk walk = pg_walk_begin(unit->entries, offset, true);
    struct pg_entry entry;
    uint64_t number = 0;
    const struct pg_dwarf_unit *owner =
        pg_walk_next(&walk, &entry) ? pg_entry_decl_file(unit->entries, &entry, &number) : NULL;
    if (!owner)
        return pg_str_of("");
    uint32_t id = pg_table_get(&namer->file_by_number, (uintptr_t)owner, (uint32_t)number);
    if (!id) {
        /* A split unit numbers its files in the table of its skeleton. */
        PG_AUTO_FREE char *path = NULL;
        struct pg_error *error = pg_file_table_path(owner == unit->entries ? unit->unit : owner, number, &path);
        *namer->error = pg_error_first(*namer->error, error);
        id = pg_names_intern(&namer->files, pg_str_of(path ? path : ""));
        pg_table_put(&namer->file_by_number, (uintptr_t)owner, (uint32_t)number, id);
    }
    return pg_names_text(&namer->files, id);
}

static uint32_t intern(struct pg_gcc_namer *namer, struct pg_str name, const struct pg_compile_unit *unit,
                       uint64_t offset)
{
    return pg_gcc_intern(&namer->profile->gcc, &namer->profile->names, name, file_of(namer, unit, offset));
}

static struct pg_str without_cold_suffix(struct pg_str symbol)
{
    const char *suffix = pg_str_find(symbol, ".cold");
    return suffix ? pg_str_until(symbol, suffix) : symbol;
}

/* Aliases and functions with identical code share an address, so the debug information's name decides between them.
 * For a C++ function with internal linkage, that name is only the identifier inside the mangled symbol. */
static int likeness(struct pg_str symbol, struct pg_str name)
{
    if (pg_str_equal(symbol, name))
        return 3;
    return memmem(symbol.data, symbol.size, name.data, name.size) ? 2 : 1;
}

uint32_t pg_gcc_name_function(struct pg_gcc_namer *namer, const struct pg_subprogram_range *subprogram)
{
    const struct pg_symbols *symbols = &namer->binary->symbols;
    struct pg_symbol_slice run = pg_symbols_within(symbols, subprogram->range.start, subprogram->range.start + 1);
    struct pg_str name = subprogram->name;
    int best = 0;
    PG_EACH (symbol, &run) {
        struct pg_str text = without_cold_suffix(pg_symbol_name(symbols, symbol));

        /* gcc adds a local alias for calls that may not be interposed, and the linker appends symbol versions. */
        pg_str_eat_suffix(&text, ".localalias");
        text = pg_str_cut(&text, "@");
        if (symbol->is_function && text.size && likeness(text, subprogram->name) > best) {
            best = likeness(text, subprogram->name);
            name = text;
        }
    }
    return name.size ? intern(namer, name, subprogram->unit, subprogram->entry) : 0;
}

uint32_t pg_gcc_name_inlinee(struct pg_gcc_namer *namer, const struct pg_subprogram_range *subprogram,
                             const struct pg_scope *scope)
{
    return intern(namer, scope->function.name, subprogram->unit, scope->entry);
}

/* gcc lists the range that holds a function's entry before any cold part. */
static uint32_t entry_pc(const struct pg_compile_unit *unit, const struct pg_entry *entry)
{
    uint64_t address;
    if (pg_entry_has(entry, PG_AT_ENTRY_PC) && pg_entry_address(unit->entries, entry, PG_AT_ENTRY_PC, &address))
        return pg_dwarf_pc(unit->debug->text, address);
    if (entry->tag != DW_TAG_subprogram)
        return PG_EXTERNAL;

    /* These ranges were read without an error when the unit was indexed. */
    PG_AUTO_FREE pg_ranges ranges = {0};
    pg_error_destroy(pg_entry_ranges(unit->entries, entry, unit->debug->text, &ranges));
    return ranges.count ? ranges.items[0].start : PG_EXTERNAL;
}

/* gcc declares no line for the functions that it makes up, such as lambdas and OpenMP regions. Its line table has that
 * line in the row that marks their entry. */
uint32_t pg_gcc_function_line(const struct pg_subprogram_range *subprogram, const struct pg_scope *scope)
{
    if (scope->function.line)
        return scope->function.line;
    const struct pg_compile_unit *unit = subprogram->unit;
    struct pg_walk walk = pg_walk_begin(unit->entries, scope->entry, true);
    struct pg_entry entry;
    if (!pg_walk_next(&walk, &entry))
        return 0;
    return pg_lines_line_of_view(unit->lines, entry_pc(unit, &entry), pg_entry_number(&entry, PG_AT_ENTRY_VIEW));
}

void pg_gcc_namer_deinit(struct pg_gcc_namer *namer)
{
    pg_names_deinit(&namer->files);
    pg_table_deinit(&namer->file_by_number);
}
