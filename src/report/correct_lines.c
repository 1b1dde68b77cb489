#include "report/correct_lines.h"

#include "binary/dwarf/body.h"
#include "binary/dwarf/file_table.h"

/* What the line tables say about one counted line of a function. */
struct sighting {
    uint32_t line;       /* 0 until a row is found */
    uint32_t other_file; /* the base name of that row's file; 0 if it is the function's own */
};

struct corrector {
    struct pg_report *report;
    PG_VEC(struct sighting) sightings; /* the first is unused */
    struct pg_table sighting_ids;      /* by the function and the low 16 bits of the line */
    struct pg_table file_names;        /* the base names, by the unit's address and the file's number */
    struct pg_lines lines;
    struct pg_body_reader reader;
};

static void corrector_deinit(struct corrector *corrector)
{
    free(corrector->sightings.items);
    pg_table_deinit(&corrector->sighting_ids);
    pg_table_deinit(&corrector->file_names);
    pg_lines_deinit(&corrector->lines);
    pg_body_reader_deinit(&corrector->reader);
}

/* The id of a counted line's sighting, which is added if it is new. It is 0 for a probe that has no line. */
static uint32_t sighting_of(struct corrector *corrector, const struct pg_report_line *line)
{
    bool is_probe = corrector->report->sides[0].kind.probes;
    if (is_probe && !line->source_line)
        return 0;
    uint32_t first_line = corrector->report->functions.items[line->function].first_line;
    uint16_t low_bits = (uint16_t)(is_probe ? line->source_line : first_line + (uint32_t)line->place);
    uint32_t id = pg_table_get(&corrector->sighting_ids, line->function, low_bits);
    if (!id) {
        id = (uint32_t)corrector->sightings.count;
        pg_vec_push(&corrector->sightings, (struct sighting){0});
        pg_table_put(&corrector->sighting_ids, line->function, low_bits, id);
    }
    return id;
}

/* Gives the base name of the file at pc, or 0 if the line table names none. */
static struct pg_error *file_name_at(struct corrector *corrector, const struct pg_dwarf_unit *unit, uint32_t pc,
                                     uint32_t *ret)
{
    uint32_t number;
    *ret = 0;
    if (!pg_lines_file_at(&corrector->lines, pc, &number))
        return NULL;
    *ret = pg_table_get(&corrector->file_names, (uintptr_t)unit, number);
    if (*ret)
        return NULL;
    PG_AUTO_FREE char *path = NULL;
    PG_TRY(pg_file_ref_path((struct pg_file_ref){unit, number}, &path));
    if (path) {
        *ret = pg_names_intern(&corrector->report->texts, pg_str_base_name(pg_str_of(path)));
        pg_table_put(&corrector->file_names, (uintptr_t)unit, number, *ret);
    }
    return NULL;
}

/* A row in the function's own file wins over one in another. Files are compared by their base names, because units
 * can reach one header by different paths. */
static struct pg_error *note_row(struct corrector *corrector, const struct pg_report_function *function,
                                 struct pg_row row)
{
    const struct pg_report *report = corrector->report;
    uint32_t id =
        pg_table_get(&corrector->sighting_ids, (uint64_t)(function - report->functions.items), (uint16_t)row.line);
    struct sighting *sighting = &corrector->sightings.items[id];
    if (!id || (sighting->line && !sighting->other_file))
        return NULL;
    uint32_t name;
    PG_TRY(file_name_at(corrector, corrector->reader.body.subprogram->unit->unit, row.pc, &name));
    struct pg_str own_name = pg_str_base_name(pg_names_text(&report->texts, function->file));
    bool is_own = !name || pg_str_equal(pg_names_text(&report->texts, name), own_name);
    *sighting = (struct sighting){row.line, is_own ? 0 : name};
    return NULL;
}

/* A static function of the same name that is declared elsewhere says nothing about the one that the report shows. */
static struct pg_error *note_body(struct corrector *corrector, const struct pg_body *body)
{
    PG_AUTO_FREE PG_VEC(const struct pg_report_function *) functions = {0};
    PG_EACH (scope, &body->scopes) {
        const struct pg_report_function *function = pg_report_function_named(corrector->report, scope->function.name);
        bool is_shown = function && function->file && function->first_line == scope->function.line;
        pg_vec_push(&functions, is_shown ? function : NULL);
    }
    PG_EACH (row, &body->rows)
        if (row->row.line && row->scope < functions.count && functions.items[row->scope])
            PG_TRY(note_row(corrector, functions.items[row->scope], row->row));
    return NULL;
}

static struct pg_error *note_unit(struct corrector *corrector, const struct pg_compile_unit *unit)
{
    PG_TRY(pg_compile_unit_read_lines(unit, NULL, &corrector->lines));
    PG_EACH (subprogram, &unit->subprograms) {
        struct pg_range range = pg_body_range_of(subprogram);
        if (range.start >= range.end)
            continue;
        PG_TRY(pg_body_read(&corrector->reader, subprogram, &corrector->lines));
        PG_TRY(note_body(corrector, &corrector->reader.body));
    }
    return NULL;
}

struct pg_error *pg_report_correct_lines(struct pg_report *report, struct pg_debug *debug, const bool *used_units)
{
    PG_CLEANUP(corrector_deinit) struct corrector corrector = {.report = report, .lines.wants_files = true};
    pg_vec_push(&corrector.sightings, (struct sighting){0});
    PG_EACH (line, &report->lines)
        sighting_of(&corrector, line);
    for (size_t i = 0; i < debug->units.count; i++)
        if (used_units[i])
            PG_TRY(note_unit(&corrector, &debug->units.items[i]));
    PG_EACH (line, &report->lines) {
        uint32_t id = sighting_of(&corrector, line);
        struct sighting sighting = corrector.sightings.items[id];
        if (!sighting.line)
            continue;
        line->source_line = sighting.other_file ? 0 : sighting.line;
        line->other_file = sighting.other_file;
        line->other_line = sighting.other_file ? sighting.line : 0;
    }
    return NULL;
}
