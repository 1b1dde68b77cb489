#include "perf/data/header.h"

enum { MAGIC_SIZE = 8, PIPE_HEADER_SIZE = 16, FILE_HEADER_SIZE = 104, SECTION_SIZE = 16, SMALLEST_ATTR = 64 };

struct section {
    uint64_t offset, size;
};

struct file {
    const struct pg_input *input;
    const char *name;
    struct pg_catalog *catalog;
};

static bool is_big_endian(struct pg_str head)
{
    return pg_str_starts(head, "2ELIFREP");
}

bool pg_data_has_magic(struct pg_str head)
{
    return pg_str_starts(head, "PERFILE2") || pg_str_starts(head, "PERFFILE") || is_big_endian(head);
}

static struct section read_section(struct pg_cursor *in)
{
    uint64_t offset = pg_cursor_u64(in);
    return (struct section){offset, pg_cursor_u64(in)};
}

static bool is_inside(const struct file *file, struct section section)
{
    uint64_t size = pg_input_size(file->input);
    return section.offset <= size && section.size <= size - section.offset;
}

static struct pg_error *refuse_cut(const struct file *file)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: the header is cut short or damaged\ncopy the file again, or record again", file->name);
}

static struct pg_error *load(const struct file *file, struct section section, pg_buffer *out)
{
    if (section.size > PG_MAX_DATA_SECTION)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "%s: a section of the header is larger than the limit of 256 MiB\n"
                            "the file is probably damaged: record again",
                            file->name);
    out->count = 0;
    pg_vec_reserve(out, 0);
    return is_inside(file, section) ? pg_input_read_at(file->input, section.offset, section.size, out)
                                    : refuse_cut(file);
}

static struct pg_error *read_attrs(const struct file *file, struct section section, uint64_t entry_size)
{
    if (entry_size < SMALLEST_ATTR + SECTION_SIZE)
        return refuse_cut(file);
    PG_AUTO_FREE pg_buffer entries = {0};
    PG_AUTO_FREE pg_buffer ids = {0};
    PG_TRY(load(file, section, &entries));
    for (struct pg_cursor in = pg_cursor_at(pg_buffer_str(&entries), 0); pg_cursor_left(&in) >= entry_size;) {
        struct pg_str attr = pg_cursor_take(&in, entry_size - SECTION_SIZE);
        PG_TRY(load(file, read_section(&in), &ids));
        if (!pg_catalog_add_attr(file->catalog, attr, pg_buffer_str(&ids)))
            return pg_data_too_many_events(file->name);
    }
    return NULL;
}

/* After the records comes a table with one section for each feature bit. */
static struct pg_error *read_feature(const struct file *file, uint64_t features, unsigned feature,
                                     struct pg_data_header *header)
{
    if (!(features >> feature & 1))
        return NULL;
    uint64_t index = (uint64_t)__builtin_popcountll(features & ((UINT64_C(1) << feature) - 1));
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_input_read_at(file->input, header->end + index * SECTION_SIZE, SECTION_SIZE, &bytes));
    struct pg_cursor in = pg_cursor_at(pg_buffer_str(&bytes), 0);
    struct section section = read_section(&in);
    if (in.failed || !is_inside(file, section)) {
        header->cut = true;
        return NULL;
    }
    PG_TRY(load(file, section, &bytes));
    pg_catalog_add_feature(file->catalog, feature, pg_buffer_str(&bytes));
    return NULL;
}

struct pg_error *pg_data_header_read(const struct pg_input *input, const char *name, struct pg_catalog *catalog,
                                     struct pg_data_header *ret)
{
    struct file file = {input, name, catalog};
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_input_read_at(input, 0, FILE_HEADER_SIZE, &bytes));
    if (is_big_endian(pg_buffer_str(&bytes)))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: recorded on a big-endian machine\nprofgen reads recordings of x86-64 programs", name);
    struct pg_cursor in = pg_cursor_at(pg_buffer_str(&bytes), MAGIC_SIZE);
    uint64_t size = pg_cursor_u64(&in);
    *ret = (struct pg_data_header){.start = size, .end = pg_input_size(input), .pipe = size == PIPE_HEADER_SIZE};
    if (ret->pipe)
        return NULL;

    uint64_t entry_size = pg_cursor_u64(&in);
    struct section attrs = read_section(&in), data = read_section(&in);
    pg_cursor_skip(&in, SECTION_SIZE);
    uint64_t features = size >= FILE_HEADER_SIZE ? pg_cursor_u64(&in) : 0;
    if (in.failed || data.offset > ret->end)
        return refuse_cut(&file);
    PG_TRY(read_attrs(&file, attrs, entry_size));
    ret->start = data.offset;
    ret->directory = features >> PG_FEATURE_DIR_FORMAT & 1;
    ret->unfinished = !data.size;
    ret->cut = ret->unfinished || !is_inside(&file, data);
    if (ret->cut)
        return NULL;
    ret->end = data.offset + data.size;
    PG_TRY(read_feature(&file, features, PG_FEATURE_BUILD_ID, ret));
    return read_feature(&file, features, PG_FEATURE_EVENT_DESC, ret);
}
