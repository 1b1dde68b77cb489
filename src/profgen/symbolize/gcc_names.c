#include "profgen/symbolize/gcc_names.h"

#include "base/buffer.h"
#include "binary/dwarf/file_table.h"

struct pg_error *pg_gcc_path_of(struct pg_gcc_namer *namer, struct pg_file_ref file, uint32_t *ret)
{
    *ret = pg_table_get(&namer->path_by_file, (uintptr_t)file.unit, (uint32_t)file.number);
    if (*ret)
        return NULL;
    PG_AUTO_FREE char *path = NULL;
    PG_TRY(pg_file_ref_path(file, &path));
    *ret = pg_str_set_intern(&namer->paths, pg_str_of(path ? path : ""));
    pg_table_put(&namer->path_by_file, (uintptr_t)file.unit, (uint32_t)file.number, *ret);
    return NULL;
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

struct pg_str pg_gcc_function_name(const struct pg_symbols *symbols, uint32_t start, struct pg_str dwarf_name)
{
    struct pg_symbol_slice at_start = pg_symbols_within(symbols, start, start + 1);
    struct pg_str name = dwarf_name;
    int best = 0;
    PG_EACH (symbol, &at_start) {
        struct pg_str text = without_cold_suffix(pg_symbol_name(symbols, symbol));

        /* gcc adds a local alias for calls that may not be interposed, and the linker appends symbol versions. */
        pg_str_eat_suffix(&text, ".localalias");
        text = pg_str_cut(&text, "@");
        if (symbol->is_function && text.size && likeness(text, dwarf_name) > best) {
            best = likeness(text, dwarf_name);
            name = text;
        }
    }
    return name;
}

static uint32_t intern_provisional(struct pg_shared_names *provisional, struct pg_str name, struct pg_str path)
{
    PG_AUTO_FREE pg_buffer text = {0};
    pg_buffer_put(&text, name);
    pg_vec_push(&text, '\0');
    pg_buffer_put(&text, path);
    return pg_shared_names_intern(provisional, pg_buffer_str(&text));
}

struct pg_error *pg_gcc_name_scope(struct pg_gcc_namer *namer, struct pg_shared_names *provisional,
                                   const struct pg_symbols *symbols, const struct pg_body *body,
                                   const struct pg_scope *scope, uint32_t *ret)
{
    uint32_t path;
    struct pg_file_ref file;
    PG_TRY(pg_scope_file(body, scope, &file));
    PG_TRY(pg_gcc_path_of(namer, file, &path));
    struct pg_str name = scope->function.name;
    if (scope->parent == PG_NO_SCOPE) {
        *ret = intern_provisional(provisional, pg_gcc_function_name(symbols, body->range.start, name),
                                  pg_str_set_at(&namer->paths, path));
    } else if (!(*ret = pg_table_get(&namer->provisional, (uintptr_t)name.data, path))) {
        *ret = intern_provisional(provisional, name, pg_str_set_at(&namer->paths, path));
        pg_table_put(&namer->provisional, (uintptr_t)name.data, path, *ret);
    }
    return NULL;
}

void pg_gcc_namer_deinit(struct pg_gcc_namer *namer)
{
    pg_str_set_deinit(&namer->paths);
    pg_table_deinit(&namer->path_by_file);
    pg_table_deinit(&namer->provisional);
}

void pg_gcc_finish_names(struct pg_source_index *index, const struct pg_names *provisional, const pg_u32s *first,
                         struct pg_names *names, struct pg_gcc_details *details)
{
    PG_AUTO_FREE uint32_t *final_names = pg_alloc(provisional->all.count, sizeof *final_names);
    PG_AUTO_FREE bool *named = pg_alloc(index->bodies.count, sizeof *named);
    for (size_t i = 0; i < first->count + index->bodies.count; i++) {
        const struct pg_indexed_body *body =
            i < first->count ? pg_indexed_body_at(index, first->items[i]) : &index->bodies.items[i - first->count];
        if (!body || named[body - index->bodies.items])
            continue;
        named[body - index->bodies.items] = true;
        for (struct pg_inline_frame *frame = body->frames; frame < body->frames + body->frame_count; frame++) {
            if (!final_names[frame->name]) {
                struct pg_str text = pg_names_text(provisional, frame->name), name = pg_str_of(text.data);
                final_names[frame->name] = pg_gcc_intern(details, names, name, pg_str_from(text, name.size + 1));
            }
            frame->name = final_names[frame->name];
        }
    }
}
