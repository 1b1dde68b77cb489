#include "binary/dwarf/debug.h"

#include <dwarf.h>
#include <unistd.h>

#include "base/sort.h"
#include "binary/dwarf/body.h"
#include "binary/elf/debug_file.h"

static void step_init(struct pg_step *step)
{
    pthread_mutex_init(&step->lock, NULL);
}

static void step_deinit(struct pg_step *step)
{
    pthread_mutex_destroy(&step->lock);
    pg_error_destroy(step->error);
}

static struct pg_error *step_run(struct pg_step *step, pg_task *task, void *context)
{
    if (!atomic_load_explicit(&step->done, memory_order_acquire)) {
        pthread_mutex_lock(&step->lock);
        if (!atomic_load(&step->done))
            step->error = pg_guard(task, context);
        atomic_store(&step->done, true);
        pthread_mutex_unlock(&step->lock);
    }
    return pg_error_copy(step->error);
}

struct pg_debug *pg_debug_create(struct pg_elf *elf, struct pg_text text, const char *binary_path, const char *package,
                                 const char *root)
{
    struct pg_debug *debug = pg_alloc(1, sizeof *debug);
    debug->elf = elf;
    debug->text = text;
    debug->root = pg_format("%s", root);
    debug->package_required = package;
    debug->package_path = package ? pg_format("%s", package) : pg_format("%s.dwp", binary_path);
    if (!package && elf && access(debug->package_path, F_OK) != 0) {
        free(debug->package_path);
        debug->package_path = pg_format("%s.dwp", elf->path);
    }
    step_init(&debug->opening);
    return debug;
}

static void source_unit_deinit(struct pg_compile_unit *unit)
{
    PG_EACH (subprogram, &unit->subprograms)
        pg_body_destroy(subprogram->body);
    free(unit->subprograms.items);
    if (unit->lines)
        pg_lines_deinit(unit->lines);
    free(unit->lines);
    pg_split_deinit(&unit->split);
    step_deinit(&unit->indexing);
    step_deinit(&unit->line_reading);
}

void pg_debug_destroy(struct pg_debug *debug)
{
    if (!debug)
        return;
    PG_EACH (unit, &debug->units)
        source_unit_deinit(unit);
    free(debug->units.items);
    free(debug->map.items);
    pg_package_deinit(&debug->package);
    pg_dwarf_deinit(&debug->file);
    pg_dwarf_deinit(&debug->shared);
    pg_elf_close(debug->shared_elf);
    step_deinit(&debug->opening);
    free(debug->package_path);
    free(debug->root);
    free(debug);
}

struct pg_error *pg_debug_check_unchanged(const struct pg_debug *debug)
{
    PG_TRY(pg_elf_check_unchanged(debug->shared_elf));
    PG_TRY(pg_elf_check_unchanged(debug->package.elf));
    PG_EACH (unit, &debug->units)
        PG_TRY(pg_elf_check_unchanged(unit->split.elf));
    return NULL;
}

static struct pg_error *read_file(struct pg_elf *elf, struct pg_dwarf *file)
{
    file->path = elf->path;
    PG_TRY(pg_dwarf_sections_load(elf, "", &file->sections));
    return pg_dwarf_read_units(file);
}

static bool may_hold_code(struct pg_dwarf_unit *unit)
{
    const struct pg_abbrevs *abbrevs = pg_unit_abbrevs(unit);
    PG_EACH (abbrev, &abbrevs->all)
        if (abbrev->tag == DW_TAG_subprogram && abbrev->has_addresses)
            return true;
    return abbrevs->damaged;
}

/* A unit need not state its ranges; then they are those of its functions. */
static struct pg_error *ranges_of_unit(struct pg_compile_unit *unit, pg_ranges *ret)
{
    struct pg_entry root;
    pg_entry_read_root(unit->unit, &root);
    PG_TRY(pg_entry_ranges(unit->unit, &root, unit->debug->text, ret));
    if (root.tag != DW_TAG_compile_unit || pg_entry_has(&root, PG_AT_RANGES) || pg_entry_has(&root, PG_AT_HIGH_PC) ||
        !may_hold_code(unit->unit))
        return NULL;
    PG_TRY(pg_compile_unit_index(unit));
    PG_EACH (subprogram, &unit->subprograms)
        pg_vec_push(ret, subprogram->range);
    return NULL;
}

/* Where units overlap, as they do for the copies of an inline function, the first keeps the code. */
static struct pg_error *map_units(struct pg_debug *debug)
{
    PG_AUTO_FREE pg_keyeds starts = {0};
    PG_AUTO_FREE pg_ranges ranges = {0};
    for (uint32_t i = 0; i < debug->units.count; i++) {
        PG_TRY(ranges_of_unit(&debug->units.items[i], &ranges));
        PG_EACH (range, &ranges)
            pg_vec_push(&starts, (struct pg_keyed){range->start, pg_pack(i, range->end)});
    }
    pg_sort_keyed(starts.items, starts.count);
    uint32_t covered = 0;
    PG_EACH (start, &starts) {
        struct pg_range range = {PG_MAX((uint32_t)start->key, covered), (uint32_t)start->value};
        if (range.start < range.end) {
            pg_vec_push(&debug->map, (struct pg_unit_range){range, (uint32_t)(start->value >> 32)});
            covered = range.end;
        }
    }
    return NULL;
}

static struct pg_error *open_files(void *context)
{
    struct pg_debug *debug = context;
    if (!debug->elf)
        return NULL;
    PG_TRY(pg_debug_file_find_shared(debug->elf, debug->root, &debug->shared_elf));
    if (debug->shared_elf) {
        PG_TRY(read_file(debug->shared_elf, &debug->shared));
        debug->file.shared = &debug->shared;
    }
    PG_TRY(read_file(debug->elf, &debug->file));
    if (debug->package_required || access(debug->package_path, F_OK) == 0)
        PG_TRY(pg_package_open(&debug->package, debug->package_path));

    pg_vec_extend(&debug->units, debug->file.units.count);
    PG_EACH (unit, &debug->units) {
        unit->debug = debug;
        unit->unit = unit->entries = &debug->file.units.items[unit - debug->units.items];
        step_init(&unit->indexing);
        step_init(&unit->line_reading);
    }
    return map_units(debug);
}

struct pg_error *pg_debug_open(struct pg_debug *debug)
{
    return step_run(&debug->opening, open_files, debug);
}

struct pg_compile_unit *pg_debug_unit_at(const struct pg_debug *debug, uint32_t pc)
{
    const struct pg_unit_range *map = debug->map.items;
    size_t at;
    PG_PARTITION(at, debug->map.count, map[at].range.end <= pc);
    return at < debug->map.count && map[at].range.start <= pc ? &debug->units.items[map[at].unit] : NULL;
}

static bool extent_before(const struct pg_subprogram_range *a, const struct pg_subprogram_range *b, const void *context)
{
    (void)context;
    return a->range.start < b->range.start;
}

PG_DEFINE_SORT(sort_extents, struct pg_subprogram_range, extent_before)

/* After this, pg_entry_string can be trusted for the unit's own entry. */
static struct pg_error *check_root_strings(const struct pg_dwarf_unit *unit, const struct pg_entry *root)
{
    struct pg_str text;
    static const enum pg_attribute strings[] = {PG_AT_NAME, PG_AT_COMP_DIR, PG_AT_DWO_NAME};
    for (size_t i = 0; i < PG_LENGTH(strings); i++)
        if (!pg_entry_read_string(unit, root, strings[i], &text))
            return pg_dwarf_damaged(unit->file, ".debug_info", root->offset);
    return NULL;
}

/* Sets unit->entries, to the split unit if this is a skeleton. */
static struct pg_error *find_entries(struct pg_compile_unit *unit)
{
    struct pg_entry root;
    pg_entry_read_root(unit->unit, &root);
    PG_TRY(check_root_strings(unit->unit, &root));
    if (!pg_entry_has(&root, PG_AT_DWO_NAME) || !unit->unit->dwo_id)
        return NULL;
    PG_TRY(pg_split_open(&unit->split, unit->unit, &unit->debug->package, &unit->entries));
    pg_entry_read_root(unit->entries, &root);
    return check_root_strings(unit->entries, &root);
}

static struct pg_error *index_functions(void *context)
{
    struct pg_compile_unit *unit = context;
    PG_TRY(find_entries(unit));

    struct pg_entry entry;
    PG_AUTO_FREE pg_ranges ranges = {0};
    struct pg_walk walk = pg_walk_begin(unit->entries, unit->entries->first_entry, false);
    while (pg_walk_next(&walk, &entry)) {
        PG_TRY(pg_entry_ranges(unit->entries, &entry, unit->debug->text, &ranges));
        if (!ranges.count)
            continue;
        struct pg_identity function;
        PG_TRY(pg_entry_identity(unit->entries, &entry, &function));
        PG_EACH (range, &ranges)
            pg_vec_push(&unit->subprograms,
                        (struct pg_subprogram_range){
                            .range = *range, .name = function.name, .entry = entry.offset, .unit = unit});
    }
    sort_extents(unit->subprograms.items, unit->subprograms.count, NULL);
    return pg_walk_check_whole_unit(&walk);
}

struct pg_error *pg_compile_unit_index(struct pg_compile_unit *unit)
{
    return step_run(&unit->indexing, index_functions, unit);
}

static struct pg_error *read_lines(void *context)
{
    struct pg_compile_unit *unit = context;
    struct pg_entry root;
    pg_entry_read_root(unit->unit, &root);
    unit->lines = pg_alloc(1, sizeof *unit->lines);
    if (!pg_entry_has(&root, PG_AT_STMT_LIST))
        return NULL;
    return pg_lines_read(unit->lines, unit->unit->file, pg_entry_number(&root, PG_AT_STMT_LIST), unit->debug->text);
}

struct pg_error *pg_compile_unit_read_lines(struct pg_compile_unit *unit)
{
    return step_run(&unit->line_reading, read_lines, unit);
}

struct pg_error *pg_debug_subprogram_at(struct pg_debug *debug, uint32_t pc, struct pg_subprogram_range **ret)
{
    *ret = NULL;
    PG_TRY(pg_debug_open(debug));
    struct pg_compile_unit *unit = pg_debug_unit_at(debug, pc);
    if (!unit)
        return NULL;
    PG_TRY(pg_compile_unit_index(unit));
    size_t after;
    PG_PARTITION(after, unit->subprograms.count, unit->subprograms.items[after].range.start <= pc);
    if (after && pc < unit->subprograms.items[after - 1].range.end)
        *ret = &unit->subprograms.items[after - 1];
    return NULL;
}
