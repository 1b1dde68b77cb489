/* Ties a report's functions and counts to source files, through the binary's debug information. */
#include <sys/stat.h>

#include "binary/dwarf/debug.h"
#include "binary/dwarf/walk.h"
#include "report/read_code.h"

struct locator {
    struct pg_report *report;
    struct pg_binary *binary;
    size_t found;     /* the number of functions whose source file is known */
    bool *used_units; /* for each unit, whether it has code of a function of the report */
    struct pg_names names;
    struct pg_functions functions;
    struct pg_probes probes;
};

static struct pg_error *set_source(struct locator *locator, struct pg_report_function *function,
                                   struct pg_file_ref file, uint32_t line)
{
    PG_AUTO_FREE char *path = NULL;
    PG_TRY(pg_file_ref_path(file, &path));
    if (!path)
        return NULL;
    function->file = pg_names_intern(&locator->report->strings, pg_str_of(path));
    function->first_line = line;
    function->status = PG_REPORT_HAS_SOURCE;
    locator->found++;
    return pg_file_ref_md5(file, &function->md5);
}

static struct pg_error *note_declaration(struct locator *locator, const struct pg_compile_unit *unit,
                                         const struct pg_entry *entry)
{
    struct pg_identity identity;
    PG_TRY(pg_entry_identity(unit->entries, entry, &identity));
    struct pg_report_function *function = pg_report_function_named(locator->report, identity.name);
    if (!function)
        return NULL;
    locator->used_units[unit - locator->binary->debug->units.items] = true;
    pg_report_set_name(locator->report, function, pg_name_canonical(identity.name));
    if (function->status == PG_REPORT_UNDECLARED)
        function->status = PG_REPORT_NO_FILE;
    if (!identity.line)
        return NULL;
    struct pg_file_ref file;
    PG_TRY(pg_compile_unit_decl_file(unit, entry, &file));
    if (!function->file)
        return set_source(locator, function, file, identity.line);

    /* Static functions in different files can have one name, and a profile does not say which of them it counts. */
    uint32_t other_file;
    PG_TRY(pg_report_other_file(locator->report, function, file, &other_file));
    if (other_file || identity.line != function->first_line)
        function->status = PG_REPORT_AMBIGUOUS;
    return NULL;
}

/* Visits every function and inlined call that has code, so most functions more than once. */
static struct pg_error *note_declarations(struct locator *locator, struct pg_debug *debug)
{
    PG_EACH (unit, &debug->units) {
        PG_TRY(pg_compile_unit_index(unit));
        struct pg_entry entry;
        struct pg_walk walk =
            pg_walk_begin(unit->entries, unit->entries->first_entry, PG_WALK_FUNCTIONS_AND_INLINED_CALLS);
        while (pg_walk_next(&walk, &entry))
            PG_TRY(note_declaration(locator, unit, &entry));
        PG_TRY(pg_walk_check_whole_unit(&walk));
        pg_compile_unit_note_read(unit);
    }
    return NULL;
}

/* A probe's index means something else once a function's control flow has changed. */
static void compare_checksums(struct pg_report *report, const struct pg_probes *probes)
{
    PG_EACH (owner, &probes->owners) {
        struct pg_report_function *function = pg_report_function_with(report, owner->guid);
        if (!function || function->status != PG_REPORT_HAS_SOURCE)
            continue;
        for (size_t side = 0; side < report->side_count; side++)
            if (function->checksums[side] && function->checksums[side] != owner->checksum)
                function->status = PG_REPORT_OTHER_CHECKSUM;
    }
}

static struct pg_error *load_probes(struct locator *locator)
{
    if (!pg_probes_file(locator->binary))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: has no pseudo-probes, but the profile counts them\npass the binary that was profiled",
                            locator->binary->elf->path);
    struct pg_function_options options = {.all = true, .threads = 1};
    PG_TRY(pg_functions_load(&locator->functions, locator->binary, &locator->names, &options));
    PG_TRY(pg_probes_load(&locator->probes, &locator->functions));
    compare_checksums(locator->report, &locator->probes);
    return NULL;
}

static struct pg_error *locate(void *context)
{
    struct locator *locator = context;
    PG_TRY(pg_binary_need_debug(locator->binary));
    struct pg_debug *debug = locator->binary->debug;
    PG_TRY(pg_debug_open(debug, 1));
    locator->used_units = pg_alloc(debug->units.count, sizeof *locator->used_units);
    PG_TRY(note_declarations(locator, debug));
    bool by_probes = locator->report->sides[0].kind.probes;
    if (by_probes)
        PG_TRY(load_probes(locator));
    return pg_report_read_code(locator->report, locator->binary, by_probes ? &locator->probes : NULL,
                               locator->used_units);
}

struct pg_error *pg_report_locate(struct pg_report *report, const char *binary_path,
                                  const struct pg_binary_options *options, size_t *ret)
{
    struct locator locator = {.report = report};
    report->binary_path = binary_path;
    PG_TRY(pg_binary_open(binary_path, options, &locator.binary));
    struct stat status;
    if (stat(binary_path, &status) == 0)
        report->binary_time = status.st_mtime;
    struct pg_error *error = pg_binary_check_intact(locator.binary, pg_guard(locate, &locator));
    *ret = locator.found;
    free(locator.used_units);
    pg_probes_deinit(&locator.probes);
    pg_functions_deinit(&locator.functions);
    pg_names_deinit(&locator.names);
    pg_binary_close(locator.binary);
    return error;
}
