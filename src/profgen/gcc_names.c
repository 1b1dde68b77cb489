#include "profgen/gcc_names.h"

#include "binary/dwarf/file_table.h"

/* The file that declares the function of a scope, or empty text. */
static struct pg_str file_of(struct pg_gcc_namer *namer, const struct pg_body *body, const struct pg_scope *scope)
{
    struct pg_file_ref file = {0};
    *namer->error = pg_error_first(*namer->error, pg_scope_file(body, scope, &file));
    uint32_t id = pg_table_get(&namer->file_by_number, (uintptr_t)file.unit, (uint32_t)file.number);
    if (!id) {
        PG_AUTO_FREE char *path = NULL;
        *namer->error = pg_error_first(*namer->error, pg_file_ref_path(file, &path));
        id = pg_names_intern(&namer->files, pg_str_of(path ? path : ""));
        pg_table_put(&namer->file_by_number, (uintptr_t)file.unit, (uint32_t)file.number, id);
    }
    return pg_names_text(&namer->files, id);
}

static uint32_t intern(struct pg_gcc_namer *namer, struct pg_str name, const struct pg_body *body,
                       const struct pg_scope *scope)
{
    return pg_gcc_intern(&namer->profile->gcc, &namer->profile->names, name, file_of(namer, body, scope));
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

uint32_t pg_gcc_name_function(struct pg_gcc_namer *namer, const struct pg_body *body)
{
    const struct pg_subprogram_range *subprogram = body->subprogram;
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
    return name.size ? intern(namer, name, body, body->scopes.items) : 0;
}

uint32_t pg_gcc_name_inlinee(struct pg_gcc_namer *namer, const struct pg_body *body, const struct pg_scope *scope)
{
    return intern(namer, scope->function.name, body, scope);
}

uint32_t pg_gcc_function_line(struct pg_gcc_namer *namer, const struct pg_body *body, const struct pg_scope *scope)
{
    uint32_t line;
    *namer->error = pg_error_first(*namer->error, pg_scope_first_line(body, scope, &line));
    return line;
}

void pg_gcc_namer_deinit(struct pg_gcc_namer *namer)
{
    pg_names_deinit(&namer->files);
    pg_table_deinit(&namer->file_by_number);
}
