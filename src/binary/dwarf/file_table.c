#include "binary/dwarf/file_table.h"

struct listed_path {
    struct pg_str name;
    uint64_t directory;
    const char *md5; /* 16 bytes, or NULL */
};

/* Directories and files, each under the number by which it is referred to. */
typedef PG_VEC(struct listed_path) listed_paths;

struct table_header {
    const struct pg_dwarf_sections *sections;
    struct pg_cursor in;
    uint8_t offset_size;
};

static struct pg_str read_text(struct table_header *header, uint64_t form)
{
    if (form == DW_FORM_string)
        return pg_cursor_string(&header->in);
    struct pg_str section = form == DW_FORM_strp ? header->sections->str : header->sections->line_str;
    uint64_t offset = pg_cursor_fixed(&header->in, header->offset_size);
    if (offset >= section.size)
        pg_cursor_fail(&header->in);
    return pg_str_at(section, offset);
}

static uint64_t read_number(struct pg_cursor *in, uint64_t form)
{
    switch (form) {
    case DW_FORM_udata: return pg_cursor_uleb(in);
    case DW_FORM_data1: return pg_cursor_u8(in);
    case DW_FORM_data2: return pg_cursor_u16(in);
    case DW_FORM_data4: return pg_cursor_u32(in);
    case DW_FORM_data8: return pg_cursor_u64(in);
    case DW_FORM_data16: pg_cursor_skip(in, 16); break;
    case DW_FORM_block: pg_cursor_skip(in, pg_cursor_uleb(in)); break;
    default: pg_cursor_fail(in);
    }
    return 0;
}

static struct listed_path read_described_item(struct table_header *header, struct pg_cursor formats,
                                              uint8_t format_count)
{
    struct listed_path item = {.name = {"", 0}};
    while (format_count--) {
        uint64_t content = pg_cursor_uleb(&formats), form = pg_cursor_uleb(&formats);
        if (form == DW_FORM_string || form == DW_FORM_strp || form == DW_FORM_line_strp) {
            struct pg_str text = read_text(header, form);
            item.name = content == DW_LNCT_path ? text : item.name;
        } else if (content == DW_LNCT_MD5 && form == DW_FORM_data16) {
            item.md5 = pg_cursor_take(&header->in, 16).data;
        } else {
            uint64_t number = read_number(&header->in, form);
            item.directory = content == DW_LNCT_directory_index ? number : item.directory;
        }
    }
    return item;
}

/* From DWARF 5, a list starts with the contents and forms of its items. */
static void read_described_list(struct table_header *header, listed_paths *ret)
{
    uint8_t format_count = pg_cursor_u8(&header->in);
    struct pg_cursor formats = header->in;
    for (int i = 0; i < 2 * format_count; i++)
        pg_cursor_uleb(&header->in);
    for (uint64_t count = pg_cursor_uleb(&header->in); count && format_count && !header->in.failed; count--)
        pg_vec_push(ret, read_described_item(header, formats, format_count));
}

/* Before that, a list is numbered from 1 and ends with an empty name. */
static void read_plain_list(struct pg_cursor *in, bool of_files, listed_paths *ret)
{
    pg_vec_push(ret, (struct listed_path){.name = {"", 0}});
    for (struct pg_str name; (name = pg_cursor_string(in)).size;) {
        pg_vec_push(ret, (struct listed_path){.name = name, .directory = of_files ? pg_cursor_uleb(in) : 0});
        for (int time_and_size = 0; of_files && time_and_size < 2; time_and_size++)
            pg_cursor_uleb(in);
    }
}

static bool read_lists(const struct pg_dwarf_sections *sections, uint64_t offset, listed_paths *directories,
                       listed_paths *files)
{
    struct table_header header = {sections, pg_cursor_at(sections->line, offset), 0};
    struct pg_cursor *in = &header.in;
    header.offset_size = pg_dwarf_enter(in);
    uint16_t version = pg_cursor_u16(in);
    pg_cursor_skip(in, header.offset_size + (version >= 5 ? 7U : version == 4 ? 5U : 4U)); /* to the opcode base */
    pg_cursor_skip(in, pg_cursor_u8(in) - UINT64_C(1));
    if (version >= 5) {
        read_described_list(&header, directories);
        read_described_list(&header, files);
    } else {
        read_plain_list(in, false, directories);
        read_plain_list(in, true, files);
    }
    return !in->failed;
}

static char *join(struct pg_str directory, struct pg_str name)
{
    bool alone = !directory.size || pg_str_starts(name, "/");
    return pg_format("%.*s%s%.*s", alone ? 0 : (int)directory.size, directory.data, alone ? "" : "/",
                     PG_STR_ARGS(name));
}

/* Gives the file's entry and the name of its directory. Both are empty if the unit has no line table. */
static struct pg_error *find_file(struct pg_file_ref file, struct listed_path *ret, struct pg_str *directory)
{
    const struct pg_dwarf_unit *unit = file.unit;
    *ret = (struct listed_path){0};
    *directory = pg_str_of("");
    if (!unit || !pg_entry_has(&unit->root, PG_AT_STMT_LIST))
        return NULL;
    uint64_t offset = pg_entry_number(&unit->root, PG_AT_STMT_LIST);
    PG_AUTO_FREE listed_paths directories = {0}, files = {0};
    if (!read_lists(&unit->file->sections, offset, &directories, &files) || file.number >= files.count ||
        files.items[file.number].directory >= directories.count)
        return pg_dwarf_damaged(&unit->file->sections, ".debug_line", offset);
    *ret = files.items[file.number];
    *directory = directories.items[ret->directory].name;
    return NULL;
}

struct pg_error *pg_file_ref_md5(struct pg_file_ref file, struct pg_file_md5 *ret)
{
    struct listed_path listed;
    struct pg_str directory;
    *ret = (struct pg_file_md5){0};
    PG_TRY(find_file(file, &listed, &directory));
    /* Every file of a table has the same fields, so an assembler writes zeros for a digest that it does not know. */
    ret->is_known = listed.md5 && memcmp(listed.md5, ret->bytes, sizeof ret->bytes) != 0;
    if (ret->is_known)
        memcpy(ret->bytes, listed.md5, sizeof ret->bytes);
    return NULL;
}

struct pg_error *pg_file_ref_path(struct pg_file_ref file, char **ret)
{
    const struct pg_dwarf_unit *unit = file.unit;
    struct listed_path listed;
    struct pg_str directory;
    *ret = NULL;
    PG_TRY(find_file(file, &listed, &directory));
    struct pg_str name = listed.name;
    if (!name.size)
        return NULL;
    struct pg_str unit_directory;
    PG_TRY(pg_entry_string(unit, &unit->root, PG_AT_COMP_DIR, &unit_directory));
    PG_AUTO_FREE char *path = join(directory, name);
    *ret = join(pg_str_equal(directory, unit_directory) ? pg_str_of("") : unit_directory, pg_str_of(path));
    return NULL;
}
