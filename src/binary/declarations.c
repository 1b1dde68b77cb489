#include "binary/declarations.h"

#include "binary/dwarf/file_table.h"

struct pg_error *pg_declarations_visit(struct pg_binary *binary, pg_declaration_visitor *visit, void *context)
{
    PG_TRY(pg_debug_open(binary->debug));
    PG_EACH (unit, &binary->debug->units) {
        PG_TRY(pg_source_unit_index(unit));
        struct pg_entry entry;
        struct pg_walk walk = pg_walk_begin(unit->entries, unit->entries->first_entry, true);
        while (pg_walk_next(&walk, &entry))
            visit(context, &(struct pg_declaration){pg_entry_identity(unit->entries, &entry), unit, &entry});
    }
    return NULL;
}

char *pg_declaration_path(const struct pg_declaration *declaration)
{
    uint64_t file;
    const struct pg_unit *owner = pg_entry_decl_file(declaration->unit->entries, declaration->entry, &file);
    /* A split unit numbers its files in the table of its skeleton. */
    return owner ? pg_file_table_path(owner == declaration->unit->entries ? declaration->unit->unit : owner, file)
                 : NULL;
}
