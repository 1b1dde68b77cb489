#include "binary/dwarf/split.h"

#include "binary/elf/contents.h"

struct pg_error *pg_package_open(struct pg_package *package, const char *path, unsigned threads)
{
    PG_TRY(pg_elf_open(path, &package->elf));
    PG_TRY(pg_elf_contents(package->elf, ".debug_cu_index", &package->index));
    if (!package->index.size)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: not a DWARF package, as it has no .debug_cu_index\nmake one with llvm-dwp -e BINARY",
                            path);
    return pg_dwarf_sections_load(package->elf, ".dwo", threads, &package->sections);
}

void pg_package_deinit(struct pg_package *package)
{
    pg_elf_close(package->elf);
}

static uint64_t read_cell(struct pg_str table, uint64_t index, size_t size)
{
    struct pg_cursor in = pg_cursor_at(table, index * size);
    return pg_cursor_fixed(&in, size);
}

/* Rows count from 1; 0 if the unit is absent. */
static uint64_t find_row(struct pg_str ids, struct pg_str rows, uint64_t id)
{
    uint64_t slots = ids.size / 8, mask = slots - 1, at = id & mask;
    for (uint64_t tries = 0; tries < slots; tries++, at = (at + ((id >> 32 & mask) | 1)) & mask) {
        uint64_t row = read_cell(rows, at, 4);
        if (!row || read_cell(ids, at, 8) == id)
            return row;
    }
    return 0;
}

static struct pg_str *section_of_column(struct pg_dwarf_sections *sections, uint32_t version, uint64_t column)
{
    switch (column) {
    case DW_SECT_INFO: return &sections->info;
    case DW_SECT_ABBREV: return &sections->abbrev;
    case DW_SECT_STR_OFFSETS: return &sections->str_offsets;
    case DW_SECT_RNGLISTS: return version >= 5 ? &sections->rnglists : NULL;
    default: return NULL;
    }
}

enum package_lookup { FOUND, ABSENT, DAMAGED };

/* Narrows the package's sections to one unit's parts of them. */
static enum package_lookup cut_from_package(const struct pg_package *package, uint64_t id,
                                            struct pg_dwarf_sections *ret)
{
    struct pg_cursor in = pg_cursor_at(package->index, 0);
    uint32_t version = pg_cursor_u32(&in);
    uint64_t columns = pg_cursor_u32(&in), units = pg_cursor_u32(&in), slots = pg_cursor_u32(&in);
    struct pg_str ids = pg_cursor_take(&in, 8 * slots), rows = pg_cursor_take(&in, 4 * slots);
    struct pg_str kinds = pg_cursor_take(&in, 4 * columns), offsets = pg_cursor_take(&in, 4 * columns * units);
    struct pg_str sizes = pg_cursor_take(&in, 4 * columns * units);
    uint64_t row = in.failed ? 0 : find_row(ids, rows, id);
    if (in.failed || row > units || slots & (slots - 1))
        return DAMAGED;
    if (!row)
        return ABSENT;

    *ret = package->sections;
    for (uint64_t i = 0; i < columns; i++) {
        struct pg_str *section = section_of_column(ret, version, read_cell(kinds, i, 4));
        if (section) {
            struct pg_cursor part = pg_cursor_at(*section, read_cell(offsets, (row - 1) * columns + i, 4));
            *section = pg_cursor_take(&part, read_cell(sizes, (row - 1) * columns + i, 4));
            if (part.failed)
                return DAMAGED;
        }
    }
    return FOUND;
}

/* Lists the file's units and gives each what only the skeleton knows. Leaves *ret NULL if none is the skeleton's. */
static struct pg_error *join(struct pg_dwarf *file, const struct pg_dwarf_unit *skeleton, struct pg_dwarf_unit **ret)
{
    file->sections.addr = skeleton->file->sections.addr;
    file->sections.ranges = skeleton->file->sections.ranges;
    PG_TRY(pg_dwarf_list_units(file, 1));
    PG_EACH (listed, &file->units) {
        struct pg_dwarf_unit *unit = *listed;
        PG_TRY(pg_dwarf_unit_open(unit));
        unit->addr_base = skeleton->addr_base;
        unit->base_address = skeleton->base_address;
        unit->ranges_base = pg_entry_number(&skeleton->root, PG_AT_RANGES_BASE);
        if (unit->dwo_id == skeleton->dwo_id)
            *ret = unit;
    }
    return NULL;
}

/* With type units, a .dwo file has several .debug_info.dwo sections. */
static struct pg_error *join_dwo(struct pg_split *split, const struct pg_dwarf_unit *skeleton,
                                 struct pg_dwarf_unit **ret)
{
    PG_TRY(pg_dwarf_sections_load(split->elf, ".dwo", 1, &split->file.sections));
    const struct pg_section *first = pg_elf_section(split->elf, ".debug_info.dwo");
    PG_EACH (section, &split->elf->sections) {
        if (*ret || !first || !pg_str_equal(section->name, first->name))
            continue;
        pg_dwarf_deinit(&split->file);
        PG_TRY(pg_section_contents(split->elf, section, &split->file.sections.info));
        PG_TRY(join(&split->file, skeleton, ret));
    }
    return NULL;
}

/* Leaves *ret NULL if there is no file at the path, or one of another build; the second also sets *stale. */
static struct pg_error *try_dwo(struct pg_split *split, const char *path, const struct pg_dwarf_unit *skeleton,
                                bool *stale, struct pg_dwarf_unit **ret)
{
    pg_split_deinit(split);
    *split = (struct pg_split){0};
    PG_TRY(pg_elf_open_if_present(path, &split->elf));
    if (!split->elf)
        return NULL;
    struct pg_error *error = join_dwo(split, skeleton, ret);
    if (!error && *ret)
        return NULL;
    *ret = NULL;
    *stale = true;
    return pg_error_first(pg_elf_check_unchanged(split->elf), error);
}

/* A damaged file is reported unless a later place has a good one. */
static struct pg_error *open_dwo(struct pg_split *split, const struct pg_dwarf_unit *skeleton,
                                 struct pg_dwarf_unit **ret)
{
    const char *binary = skeleton->file->sections.path;
    int beside = (int)(pg_str_base_name(pg_str_of(binary)).data - binary);
    struct pg_str name, directory = pg_str_of("");
    PG_TRY(pg_entry_string(skeleton, &skeleton->root, PG_AT_DWO_NAME, &name));
    if (!pg_str_starts(name, "/"))
        PG_TRY(pg_entry_string(skeleton, &skeleton->root, PG_AT_COMP_DIR, &directory));
    PG_AUTO_FREE char *recorded =
        pg_format("%.*s%s%.*s", PG_STR_ARGS(directory), directory.size ? "/" : "", PG_STR_ARGS(name));
    PG_AUTO_FREE char *moved = pg_format("%.*s%.*s", beside, binary, PG_STR_ARGS(name));
    PG_AUTO_FREE char *gathered = pg_format("%.*s%.*s", beside, binary, PG_STR_ARGS(pg_str_base_name(name)));
    const char *paths[] = {recorded, moved, gathered};
    bool stale = false;
    PG_CLEANUP(pg_error_destroy_variable) struct pg_error *damage = NULL;
    for (size_t i = 0; i < PG_LENGTH(paths); i++) {
        struct pg_error *error = try_dwo(split, paths[i], skeleton, &stale, ret);
        if (pg_error_is(error, PG_ERROR_NO_MEMORY))
            return error;
        damage = pg_error_first(damage, error);
        if (*ret)
            return NULL;
    }
    PG_TRY(pg_error_copy(damage));
    return pg_error_hinted(
        PG_ERROR_NOT_FOUND, PG_HINT_DWP,
        "%s: its split debug information %s is %s\nput the .dwo files of this build there or beside the "
        "binary, or a package of them at BINARY.dwp",
        binary, recorded, stale ? "from another build" : "missing");
}

struct pg_error *pg_split_open(struct pg_split *split, const struct pg_dwarf_unit *skeleton,
                               const struct pg_package *package, struct pg_dwarf_unit **ret)
{
    *ret = NULL;
    enum package_lookup lookup =
        package->elf ? cut_from_package(package, skeleton->dwo_id, &split->file.sections) : ABSENT;
    if (lookup == ABSENT)
        return open_dwo(split, skeleton, ret);
    if (lookup == FOUND)
        PG_TRY(join(&split->file, skeleton, ret));
    return *ret ? NULL : pg_dwarf_damaged(&package->sections, ".debug_cu_index", 0);
}

void pg_split_deinit(struct pg_split *split)
{
    pg_dwarf_deinit(&split->file);
    pg_elf_close(split->elf);
}
