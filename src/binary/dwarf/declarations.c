#include "binary/dwarf/declarations.h"

#include "binary/dwarf/file_table.h"

struct pg_error *pg_declarations_visit(struct pg_binary *binary, pg_declaration_visitor *visit, void *context)
{
    PG_TRY(pg_debug_open(binary->debug));
    PG_EACH (unit, &binary->debug->units) {
        PG_TRY(pg_compile_unit_index(unit));
        struct pg_entry entry;
        struct pg_walk walk = pg_walk_begin(unit->entries, unit->entries->first_entry, true);
        while (pg_walk_next(&walk, &entry)) {
            struct pg_declaration declaration = {.unit = unit, .entry = &entry};
            PG_TRY(pg_entry_identity(unit->entries, &entry, &declaration.identity));
            PG_TRY(visit(context, &declaration));
        }
        PG_TRY(pg_walk_check_whole_unit(&walk));
    }
    return NULL;
}

struct pg_error *pg_declaration_path(const struct pg_declaration *declaration, char **ret)
{
    *ret = NULL;
    uint64_t file;
    const struct pg_dwarf_unit *owner = pg_entry_decl_file(declaration->unit->entries, declaration->entry, &file);
    /* A split unit numbers its files in the table of its skeleton. */
    return owner ? pg_file_table_path(owner == declaration->unit->entries ? declaration->unit->unit : owner, file, ret)
                 : NULL;
}
