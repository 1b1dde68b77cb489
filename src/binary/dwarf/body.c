/* A body is read in three steps:
 *  1. read_scopes walks the function's entries, and lists its scopes and their ranges.
 *  2. map_scopes lays those ranges over one another, so that each pc is left with its innermost scope.
 *  3. list_rows cuts the rows of the line table wherever that scope changes. */
#include "binary/dwarf/body.h"

#include "base/assert.h"
#include "base/location.h"
#include "binary/dwarf/batched_walk.h"
#include "binary/dwarf/ranges.h"

struct pg_range pg_body_range_of(const struct pg_subprogram_range *subprogram)
{
    struct pg_range range = subprogram->range;
    if (subprogram != &pg_vec_last(&subprogram->unit->subprograms))
        range.end = PG_MIN(range.end, subprogram[1].range.start);
    return range;
}

static struct pg_error *add_scope(struct pg_body_reader *reader, const struct pg_compile_unit *unit,
                                  const struct pg_entry *entry, uint32_t parent)
{
    struct pg_row call = {.line = (uint32_t)pg_entry_number(entry, PG_AT_CALL_LINE),
                          .column = (uint32_t)pg_entry_number(entry, PG_AT_CALL_COLUMN),
                          .discriminator = (uint32_t)pg_entry_number(entry, PG_AT_DISCRIMINATOR)};
    struct pg_identity function;
    PG_TRY(pg_entry_identity_cached(reader->identities, unit->entries, entry, &function));
    uint32_t scope = (uint32_t)reader->body.scopes.count;
    pg_vec_push(&reader->body.scopes, (struct pg_scope){function, parent, call, entry->offset});
    if (!scope)
        return NULL;
    PG_TRY(pg_entry_ranges(unit->entries, entry, unit->setting->text, &reader->ranges));
    PG_EACH (range, &reader->ranges)
        pg_vec_push(&reader->scope_ranges, (struct pg_scope_range){*range, scope});
    return NULL;
}

/* The walk returns only the entries that have code, so `open_scopes` holds those around the cursor, with their depths
 * in the tree. A function that is nested in this one has a body of its own. It and all below it stay on that stack as
 * PG_NO_SCOPE. */
static struct pg_error *read_scopes(struct pg_body_reader *reader, const struct pg_subprogram_range *subprogram)
{
    const struct pg_dwarf_unit *entries = subprogram->unit->entries;
    __typeof__(reader->open_scopes) *open = &reader->open_scopes;
    reader->body.scopes.count = reader->scope_ranges.count = open->count = 0;
    struct pg_batched_walk batched;
    pg_batched_walk_init(&batched, pg_walk_begin(entries, subprogram->entry, PG_WALK_INLINED_CALLS_QUICKLY),
                         reader->identities);
    for (const struct pg_walked_entry *walked; (walked = pg_batched_walk_next(&batched));) {
        while (open->count > 1 && pg_vec_last(open).depth >= walked->shallowest)
            open->count--;
        if (open->count == PG_MAX_DEPTH / 2)
            return pg_error_new(PG_ERROR_UNSUPPORTED, "%s: calls are inlined more than %d deep, which is the limit",
                                entries->file->sections.path, PG_MAX_DEPTH / 2);
        uint32_t parent = open->count ? pg_vec_last(open).scope : PG_NO_SCOPE;
        bool nested = open->count && (parent == PG_NO_SCOPE || walked->entry.tag == DW_TAG_subprogram);
        pg_vec_push(open,
                    (struct pg_open_scope){walked->depth, nested ? PG_NO_SCOPE : (uint32_t)reader->body.scopes.count});
        if (!nested)
            PG_TRY(add_scope(reader, subprogram->unit, &walked->entry, parent));
    }
    return batched.walk.in.failed || !reader->body.scopes.count ? pg_dwarf_unit_damaged(entries, subprogram->entry)
                                                                : NULL;
}

static void map_scopes(struct pg_body_reader *reader)
{
    struct pg_range body = reader->body.range;
    pg_scope_map_reset(&reader->map, body.end - body.start);
    PG_EACH (item, &reader->scope_ranges)
        if (item->range.start >= body.start && item->range.start < body.end)
            pg_scope_map_add(&reader->map, item->range.start - body.start,
                             (struct pg_scope_segment){item->range.end - body.start, item->scope});
}

/* Each segment of the map gets a row at its start, from the line table's row that is in force there, and then the
 * table's rows inside it. A gap after it gets a row without a scope. */
static void list_rows(struct pg_body *body, const struct pg_scope_map *map, const pg_rows *lines)
{
    const struct pg_row *row = lines->items, *last = &pg_vec_last(lines);
    uint32_t base = body->range.start;
    body->rows.count = 0;
    for (uint32_t start = 0, next; start < map->size; start = next) {
        next = pg_scope_map_next_start(map, start);
        struct pg_scope_segment segment = map->by_start.items[start];
        uint32_t end = base + PG_MIN(segment.end, next);
        PG_ASSERT(base + start < end && segment.scope < body->scopes.count);
        while (row < last && row[1].pc <= base + start)
            row++;
        pg_vec_push(&body->rows,
                    (struct pg_body_row){{base + start, row->line, row->column, row->discriminator}, segment.scope});
        while (row < last && row[1].pc < end)
            pg_vec_push(&body->rows, (struct pg_body_row){*++row, segment.scope});
        if (segment.end < next)
            pg_vec_push(&body->rows, (struct pg_body_row){{.pc = end}, PG_NO_SCOPE});
    }
}

struct pg_error *pg_body_read(struct pg_body_reader *reader, const struct pg_subprogram_range *subprogram,
                              const struct pg_lines *lines)
{
    const struct pg_subprogram_range *known = reader->scopes_of;
    reader->scopes_of = NULL;
    if (!known || known->unit != subprogram->unit || known->entry != subprogram->entry)
        PG_TRY(read_scopes(reader, subprogram));
    reader->scopes_of = subprogram;

    struct pg_body *body = &reader->body;
    body->subprogram = subprogram;
    body->lines = lines;
    body->range = pg_body_range_of(subprogram);
    map_scopes(reader);
    pg_lines_rows(lines, body->range, &reader->rows);
    list_rows(body, &reader->map, &reader->rows);
    return NULL;
}

void pg_body_reader_deinit(struct pg_body_reader *reader)
{
    free(reader->body.scopes.items);
    free(reader->body.rows.items);
    free(reader->identities);
    free(reader->scope_ranges.items);
    free(reader->open_scopes.items);
    free(reader->ranges.items);
    pg_scope_map_deinit(&reader->map);
    free(reader->rows.items);
}

static struct pg_error *read_entry_of(const struct pg_body *body, const struct pg_scope *scope, struct pg_entry *ret)
{
    const struct pg_dwarf_unit *unit = body->subprogram->unit->entries;
    if (pg_entry_read(pg_dwarf_unit_abbrevs(unit), unit->format, pg_dwarf_unit_cursor(unit, scope->entry), ret))
        return NULL;
    return pg_dwarf_unit_damaged(unit, scope->entry);
}

struct pg_error *pg_scope_file(const struct pg_body *body, const struct pg_scope *scope, struct pg_file_ref *ret)
{
    struct pg_entry entry;
    PG_TRY(read_entry_of(body, scope, &entry));
    return pg_compile_unit_decl_file(body->subprogram->unit, &entry, ret);
}

struct pg_error *pg_scope_call_file(const struct pg_body *body, const struct pg_scope *scope, struct pg_file_ref *ret)
{
    struct pg_entry entry;
    PG_TRY(read_entry_of(body, scope, &entry));
    *ret = (struct pg_file_ref){pg_entry_has(&entry, PG_AT_CALL_FILE) ? body->subprogram->unit->unit : NULL,
                                pg_entry_number(&entry, PG_AT_CALL_FILE)};
    return NULL;
}

/* Gives PG_EXTERNAL if the entry does not say where its code is entered. */
static struct pg_error *find_entry_pc(const struct pg_compile_unit *unit, const struct pg_entry *entry, uint32_t *ret)
{
    uint64_t address;
    *ret = PG_EXTERNAL;
    if (pg_entry_address(unit->entries, entry, PG_AT_ENTRY_PC, &address)) {
        *ret = pg_text_debug_pc(unit->setting->text, address);
    } else if (entry->tag == DW_TAG_subprogram) {
        /* GCC lists the range that holds a function's entry before any cold part. */
        PG_AUTO_FREE pg_ranges ranges = {0};
        PG_TRY(pg_entry_ranges(unit->entries, entry, unit->setting->text, &ranges));
        *ret = ranges.count ? ranges.items[0].start : PG_EXTERNAL;
    }
    return NULL;
}

/* For a function that GCC made up, the line table has the line in the row that marks its entry. */
struct pg_error *pg_scope_first_line(const struct pg_body *body, const struct pg_scope *scope, uint32_t *ret)
{
    *ret = scope->function.line;
    if (*ret)
        return NULL;
    struct pg_entry entry;
    uint32_t pc;
    PG_TRY(read_entry_of(body, scope, &entry));
    PG_TRY(find_entry_pc(body->subprogram->unit, &entry, &pc));
    *ret = pg_lines_line_of_view(body->lines, pc, pg_entry_number(&entry, PG_AT_ENTRY_VIEW));
    return NULL;
}

struct pg_error *pg_scope_extent(const struct pg_body *body, const struct pg_scope *scope, pg_ranges *ranges,
                                 struct pg_scope_start *start)
{
    const struct pg_compile_unit *unit = body->subprogram->unit;
    struct pg_entry entry;
    PG_TRY(read_entry_of(body, scope, &entry));
    PG_TRY(find_entry_pc(unit, &entry, &start->pc));
    start->view = pg_entry_number(&entry, PG_AT_ENTRY_VIEW);
    return pg_entry_all_ranges(unit->entries, &entry, unit->setting->text, ranges);
}
