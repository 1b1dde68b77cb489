/* Compares the inline stack of every instruction with libdw's. With --time, times both readers instead. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <stdio.h>
#include <time.h>

#include "binary/binary.h"
#include "binary/dwarf/debug.h"

static const char *name_of(Dwarf_Die *entry)
{
    static const unsigned kinds[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute attribute;
    for (size_t i = 0; i < PG_LENGTH(kinds); i++)
        if (dwarf_attr_integrate(entry, kinds[i], &attribute))
            return dwarf_formstring(&attribute);
    return "";
}

static uint32_t number_of(Dwarf_Die *entry, unsigned kind)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr_integrate(entry, kind, &attribute), &value);
    return (uint32_t)value;
}

/* Appends the frames below an entry, leaf first. `place` is the position in the next frame. */
static bool find_frames(Dwarf_Die *parent, uint64_t address, struct pg_source_frame *place, pg_source_frames *ret)
{
    Dwarf_Die entry;
    for (int last = dwarf_child(parent, &entry); !last; last = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        bool is_frame =
            (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) && dwarf_haspc(&entry, address) > 0;
        bool found = find_frames(&entry, address, place, ret);
        if (is_frame) {
            pg_vec_push(ret, (struct pg_source_frame){pg_str_of(name_of(&entry)), number_of(&entry, DW_AT_decl_line),
                                                      place->line, place->column, 0});
            *place = (struct pg_source_frame){.line = number_of(&entry, DW_AT_call_line),
                                              .column = number_of(&entry, DW_AT_call_column)};
        }
        if (is_frame || found)
            return true;
    }
    return false;
}

static bool agree(Dwarf *dwarf, uint64_t address, const pg_source_frames *ours)
{
    PG_AUTO_FREE pg_source_frames theirs = {0};
    Dwarf_Die unit;
    int line = 0, column = 0;
    unsigned discriminator = 0;
    if (dwarf_addrdie(dwarf, address, &unit)) {
        Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
        dwarf_lineno(row, &line);
        dwarf_linecol(row, &column);
        dwarf_linediscriminator(row, &discriminator);
        find_frames(&unit, address, &(struct pg_source_frame){.line = (uint32_t)line, .column = (uint32_t)column},
                    &theirs);
    }
    bool same = ours->count == theirs.count && (!ours->count || ours->items[0].discriminator == discriminator);
    for (size_t i = 0; same && i < ours->count; i++) {
        const struct pg_source_frame *a = &ours->items[i], *b = &theirs.items[i];
        same = pg_str_equal(a->name, b->name) && a->function_line == b->function_line && a->line == b->line &&
               a->column == b->column;
    }
    return same;
}

static struct pg_error *compare(struct pg_binary *binary, Dwarf *dwarf)
{
    PG_AUTO_FREE pg_source_frames frames = {0};
    size_t checked = 0, inlined = 0;
    for (uint32_t pc = pg_code_search(&binary->code, 0); pc != PG_EXTERNAL; pc = pg_code_next(&binary->code, pc)) {
        PG_TRY(pg_binary_symbolize(binary, pc, &frames));
        if (!agree(dwarf, binary->text.base + pc, &frames))
            return pg_error_new(PG_ERROR_BAD_INPUT, "libdw disagrees at %#lx", binary->text.base + pc);
        checked++;
        inlined += frames.count > 1;
    }
    printf("%zu instructions agree, %zu of them inlined\n", checked, inlined);
    return NULL;
}

static void visit(Dwarf_Die *parent)
{
    Dwarf_Die entry;
    for (int last = dwarf_child(parent, &entry); !last; last = dwarf_siblingof(&entry, &entry))
        if (dwarf_tag(&entry) != DW_TAG_subprogram)
            visit(&entry);
}

/* Each finds every function and makes every line table ready for lookups. */
static struct pg_error *time_readers(struct pg_binary *binary, Dwarf *dwarf)
{
    clock_t start = clock();
    PG_TRY(pg_debug_open(binary->debug, 1));
    PG_EACH (unit, &binary->debug->units) {
        PG_TRY(pg_compile_unit_index(unit));
        PG_TRY(pg_compile_unit_keep_lines(unit));
    }
    clock_t middle = clock();
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;) {
        Dwarf_Lines *lines;
        size_t count;
        visit(&root);
        dwarf_getsrclines(&root, &lines, &count);
    }
    printf("libdw takes %.1f times as long\n", (double)(clock() - middle) / (double)(middle - start));
    return NULL;
}

int main(int argc, char **argv)
{
    struct pg_binary *binary = NULL;
    struct pg_error *error = pg_binary_open(argv[argc - 1], NULL, &binary);
    Dwarf *dwarf = dwarf_begin(open(argv[argc - 1], O_RDONLY), DWARF_C_READ);
    if (!error)
        error = argc > 2 ? time_readers(binary, dwarf) : compare(binary, dwarf);
    if (error)
        fprintf(stderr, "%s\n", pg_error_message(error));
    dwarf_end(dwarf);
    pg_binary_close(binary);
    return error ? 1 : 0;
}
