/* Ties a report's functions and counts to source files, through the binary's debug information. */
#include "binary/dwarf/declarations.h"
#include "binary/probes/probes.h"
#include "report/correct_lines.h"

struct locator {
    struct pg_report *report;
    struct pg_binary *binary;
    size_t found;
    bool *used_units; /* for each unit, whether it has code of a function of the report */
    struct pg_names names;
    struct pg_functions functions;
    struct pg_probes probes;
    pg_source_frames frames;
};

static struct pg_error *note_declaration(void *context, const struct pg_declaration *declaration)
{
    struct locator *locator = context;
    struct pg_report_function *function = pg_report_function_named(locator->report, declaration->identity.name);
    if (!function)
        return NULL;
    locator->used_units[declaration->unit - locator->binary->debug->units.items] = true;
    if (function->file)
        return NULL;
    pg_report_name(locator->report, function, pg_name_canonical(declaration->identity.name));
    function->placement = PG_REPORT_NO_FILE;
    PG_AUTO_FREE char *path = NULL;
    if (declaration->identity.line)
        PG_TRY(pg_declaration_path(declaration, &path));
    if (path) {
        function->file = pg_names_intern(&locator->report->texts, pg_str_of(path));
        function->first_line = declaration->identity.line;
        function->placement = PG_REPORT_PLACED;
        locator->found++;
    }
    return NULL;
}

/* Compilers give line 0 to code that belongs to no one line. An offset keeps only 16 bits, so in a large file line 0
 * has the same offset as line 65536, 131072 and so on. Only the line table can show that such a line is real. */
static void place_offsets(struct pg_report *report)
{
    PG_EACH (line, &report->lines) {
        const struct pg_report_function *function = &report->functions.items[line->function];
        int64_t number = (int64_t)function->first_line + line->place;
        if (function->file && number > 0 && (uint16_t)number)
            line->source_line = (uint32_t)number;
    }
}

/* A probe has an address but no line, so it takes the line of the instruction there. */
static struct pg_error *place_probe(struct locator *locator, const struct pg_probe *probe)
{
    struct pg_report *report = locator->report;
    const struct pg_probe_owner *owner = &locator->probes.owners.items[probe->owner];
    struct pg_report_function *function = pg_report_function_with(report, owner->guid);
    if (!function || !function->file)
        return NULL;
    if (function->checksum != owner->checksum) {
        if (function->checksum) /* a context that only calls others has none */
            function->placement = PG_REPORT_OTHER_CHECKSUM;
        return NULL;
    }
    uint32_t id = pg_table_get(&report->line_ids, (uint64_t)(function - report->functions.items), probe->index);
    if (!id || report->lines.items[id - 1].source_line)
        return NULL;
    PG_TRY(pg_binary_symbolize(locator->binary, probe->pc, &locator->frames));
    PG_EACH (frame, &locator->frames) {
        if (pg_report_function_named(report, frame->name) == function) {
            report->lines.items[id - 1].source_line = frame->line;
            break;
        }
    }
    return NULL;
}

static struct pg_error *place_probes(struct locator *locator)
{
    if (!pg_probes_file(locator->binary))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: has no pseudo-probes, but the profile counts them\npass the binary that was profiled",
                            locator->binary->elf->path);
    struct pg_function_options options = {.pcs = &(pg_u32s){0}, .all = true, .threads = 1};
    PG_TRY(pg_functions_load(&locator->functions, locator->binary, &locator->names, &options));
    PG_EACH (function, &locator->functions.all)
        function->sampled = true;
    PG_TRY(pg_probes_load(&locator->probes, &locator->functions));
    PG_EACH (place, &locator->probes.by_pc)
        PG_TRY(place_probe(locator, &locator->probes.all.items[place->value]));
    return NULL;
}

static struct pg_error *locate(void *context)
{
    struct locator *locator = context;
    PG_TRY(pg_binary_need_debug(locator->binary));
    struct pg_debug *debug = locator->binary->debug;
    PG_TRY(pg_debug_open(debug, 1));
    locator->used_units = pg_alloc(debug->units.count, sizeof *locator->used_units);
    PG_TRY(pg_declarations_visit(debug, note_declaration, locator));
    if (locator->report->sides[0].kind.probes)
        PG_TRY(place_probes(locator));
    else
        place_offsets(locator->report);
    return pg_report_correct_lines(locator->report, debug, locator->used_units);
}

struct pg_error *pg_report_locate(struct pg_report *report, const char *binary_path, const char *debug_path,
                                  size_t *ret)
{
    struct locator locator = {.report = report};
    report->binary_path = binary_path;
    PG_TRY(pg_binary_open(binary_path, &(struct pg_binary_options){.debug_binary = debug_path}, &locator.binary));
    struct pg_error *error = pg_binary_check_unchanged(locator.binary, pg_guard(locate, &locator));
    *ret = locator.found;
    free(locator.used_units);
    free(locator.frames.items);
    pg_probes_deinit(&locator.probes);
    pg_functions_deinit(&locator.functions);
    pg_names_deinit(&locator.names);
    pg_binary_close(locator.binary);
    return error;
}
