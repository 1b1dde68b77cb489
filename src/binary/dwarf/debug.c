#include "binary/dwarf/debug.h"

#include <unistd.h>

#include "base/threads.h"
#include "binary/elf/contents.h"
#include "binary/elf/debug_file.h"

/* In less than this, listing the units costs little, and protects against a wrong .debug_aranges. */
enum { MIN_UNLISTED_SIZE = 16 << 20 };

void pg_debug_init(struct pg_debug *debug, struct pg_elf *elf, struct pg_text text, const struct pg_symbols *symbols,
                   struct pg_debug_paths paths)
{
    debug->elf = elf;
    debug->setting = (struct pg_unit_setting){.text = text, .symbols = symbols, .file = &debug->file};
    debug->root = pg_format("%s", paths.root);
    debug->package_required = paths.package;
    debug->package_path = paths.package ? pg_format("%s", paths.package) : pg_format("%s.dwp", paths.binary);
    if (!paths.package && elf && access(debug->package_path, F_OK) != 0) {
        char *beside_debug_file = pg_format("%s.dwp", elf->path);
        free(debug->package_path);
        debug->package_path = beside_debug_file;
    }
}

void pg_debug_deinit(struct pg_debug *debug)
{
    PG_EACH (unit, &debug->units)
        pg_compile_unit_deinit(unit);
    free(debug->units.items);
    pg_unit_map_deinit(&debug->map);
    pg_package_deinit(&debug->setting.package);
    pg_dwarf_deinit(&debug->file);
    pg_dwarf_deinit(&debug->shared);
    pg_elf_close(debug->shared_elf);
    pg_once_deinit(&debug->opening);
    free(debug->package_path);
    free(debug->root);
}

struct pg_error *pg_debug_check_intact(struct pg_debug *debug)
{
    PG_TRY(pg_elf_check_unchanged(debug->shared_elf));
    PG_TRY(pg_elf_check_unchanged(debug->setting.package.elf));
    PG_EACH (unit, &debug->units)
        PG_TRY(pg_elf_check_unchanged(unit->split ? unit->split->elf : NULL));
    return pg_dwarf_expand_info(&debug->file.sections, UINT64_MAX, 1);
}

/* The index can stand in for the list of units, which has to wait for all of .debug_info. */
static struct pg_error *make_compile_units(struct pg_debug *debug, const struct pg_aranges *aranges, unsigned threads)
{
    struct pg_dwarf *file = &debug->file;
    bool is_large = file->sections.info_expander || file->sections.info.size >= MIN_UNLISTED_SIZE;
    if (is_large && pg_aranges_are_complete(aranges, &file->sections)) {
        pg_vec_reserve(&debug->units, aranges->sets.count);
        PG_EACH (set, &aranges->sets)
            pg_vec_push(&debug->units,
                        (struct pg_compile_unit){.setting = &debug->setting, .offset = set->unit_offset});
        return NULL;
    }
    PG_TRY(pg_dwarf_list_units(file, threads));
    pg_vec_reserve(&debug->units, file->units.count);
    PG_EACH (unit, &file->units)
        pg_vec_push(&debug->units,
                    (struct pg_compile_unit){.setting = &debug->setting, .offset = (*unit)->offset, .unit = *unit});
    return NULL;
}

struct opening {
    struct pg_debug *debug;
    unsigned threads;
};

static struct pg_error *open_files(void *context)
{
    const struct opening *opening = context;
    struct pg_debug *debug = opening->debug;
    PG_TRY(pg_debug_file_find_shared(debug->elf, debug->root, &debug->shared_elf));
    if (debug->shared_elf) {
        PG_TRY(pg_dwarf_sections_load(debug->shared_elf, "", opening->threads, &debug->shared.sections));
        PG_TRY(pg_dwarf_list_units(&debug->shared, opening->threads));
        debug->file.shared = &debug->shared;
    }
    PG_TRY(pg_dwarf_sections_load(debug->elf, "", opening->threads, &debug->file.sections));
    PG_CLEANUP(pg_aranges_deinit) struct pg_aranges aranges = {0};
    pg_aranges_read(&aranges, &debug->file.sections, debug->setting.text);
    PG_TRY(make_compile_units(debug, &aranges, opening->threads));
    if (debug->package_required || access(debug->package_path, F_OK) == 0)
        PG_TRY(pg_package_open(&debug->setting.package, debug->package_path, opening->threads));
    return pg_unit_map_build(&debug->map, &aranges, debug->units.items, debug->units.count, opening->threads);
}

/* All threads that come here share the expanding, whereas only one of them does the opening. */
static struct pg_error *expand_sections(const struct pg_debug *debug, unsigned threads)
{
    struct pg_dwarf_sections sections = {0};
    PG_TRY(pg_dwarf_sections_load(debug->elf, "", threads, &sections));
    if (!sections.info_expander)
        return NULL;
    PG_CLEANUP(pg_aranges_deinit) struct pg_aranges aranges = {0};
    pg_aranges_read(&aranges, &sections, debug->setting.text);
    return pg_aranges_are_complete(&aranges, &sections) ? NULL : pg_dwarf_expand_info(&sections, UINT64_MAX, threads);
}

struct pg_error *pg_debug_open(struct pg_debug *debug, unsigned threads)
{
    if (!debug->elf)
        return NULL;
    if (!atomic_load(&debug->opening.done))
        PG_TRY(expand_sections(debug, threads));
    return pg_once_run(&debug->opening, open_files, &(struct opening){debug, threads});
}

struct pg_compile_unit *pg_debug_unit_at(const struct pg_debug *debug, uint32_t pc)
{
    size_t place = pg_unit_map_from(&debug->map, pc);
    const struct pg_unit_range *found = pg_unit_map_advance(&debug->map, &place, pc);
    return found ? &debug->units.items[found->unit] : NULL;
}

struct pg_error *pg_debug_subprogram_at(struct pg_debug *debug, uint32_t pc, struct pg_subprogram_range **ret)
{
    *ret = NULL;
    PG_TRY(pg_debug_open(debug, 1));
    struct pg_compile_unit *unit = pg_debug_unit_at(debug, pc);
    if (!unit)
        return NULL;
    PG_TRY(pg_compile_unit_index(unit));
    *ret = pg_compile_unit_subprogram_at(unit, pc);
    return NULL;
}

struct indexing {
    struct pg_debug *debug;
    bool *wanted;
    bool may_be_missing;
};

/* The tasks after those of the units let threads that have no unit help with the expanding. That goes on to the
 * end, since only the checksum there shows whether the units that were read are right. */
static struct pg_error *index_if_wanted(void *context, size_t index)
{
    const struct indexing *indexing = context;
    if (index >= indexing->debug->units.count)
        return pg_dwarf_expand_info(&indexing->debug->file.sections, UINT64_MAX, 1);
    if (!indexing->wanted[index])
        return NULL;
    struct pg_error *error = pg_compile_unit_index(&indexing->debug->units.items[index]);
    if (!indexing->may_be_missing || !pg_error_is(error, PG_ERROR_NOT_FOUND))
        return error;
    indexing->wanted[index] = false;
    pg_error_destroy(error);
    return NULL;
}

struct pg_error *pg_debug_index_units(struct pg_debug *debug, bool *wanted, bool may_be_missing, unsigned threads)
{
    debug->units_are_chosen = true;
    struct indexing indexing = {.debug = debug, .may_be_missing = may_be_missing};
    indexing.wanted = wanted;
    size_t to_do = 0;
    for (size_t i = 0; i < debug->units.count; i++)
        to_do += wanted[i] && !atomic_load(&debug->units.items[i].indexing.done);
    size_t helpers = to_do && debug->file.sections.info_expander ? threads : 0;
    return pg_parallel((unsigned)PG_MIN(threads, to_do + helpers), debug->units.count + helpers, index_if_wanted,
                       &indexing);
}

void pg_debug_drop_pages(const struct pg_debug *debug)
{
    const struct pg_elf *files[] = {debug->elf, debug->shared_elf, debug->setting.package.elf};
    for (size_t i = 0; i < PG_LENGTH(files); i++)
        if (files[i])
            pg_mapped_file_drop_pages(files[i]->file);
}
