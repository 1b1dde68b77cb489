#include "binary/dwarf/declarations.h"

#include "binary/dwarf/walk.h"

struct pg_error *pg_declarations_visit(struct pg_debug *debug, pg_declaration_visitor *visit, void *context)
{
    PG_TRY(pg_debug_open(debug, 1));
    PG_EACH (unit, &debug->units) {
        PG_TRY(pg_compile_unit_index(unit));
        struct pg_entry entry;
        struct pg_walk walk =
            pg_walk_begin(unit->entries, unit->entries->first_entry, PG_WALK_FUNCTIONS_AND_INLINED_CALLS);
        while (pg_walk_next(&walk, &entry)) {
            struct pg_declaration declaration = {.unit = unit, .entry = &entry};
            PG_TRY(pg_entry_identity(unit->entries, &entry, &declaration.identity));
            PG_TRY(visit(context, &declaration));
        }
        PG_TRY(pg_walk_check_whole_unit(&walk));
        pg_compile_unit_note_read(unit);
    }
    return NULL;
}

struct pg_error *pg_declaration_file(const struct pg_declaration *declaration, struct pg_file_ref *ret)
{
    return pg_compile_unit_decl_file(declaration->unit, declaration->entry, ret);
}
