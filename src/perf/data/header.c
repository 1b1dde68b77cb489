#include "perf/data/header.h"

enum { PIPE_HEADER_SIZE = 16, SECTION_SIZE = sizeof(struct pg_data_section), SMALLEST_ATTR = 64 };

struct header_reader {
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
    return pg_str_starts(head, PG_DATA_MAGIC) || pg_str_starts(head, "PERFFILE") || is_big_endian(head);
}

static struct pg_data_section read_section(struct pg_cursor *in)
{
    uint64_t offset = pg_cursor_u64(in);
    return (struct pg_data_section){offset, pg_cursor_u64(in)};
}

static bool is_inside(const struct header_reader *reader, struct pg_data_section section)
{
    uint64_t size = pg_input_size(reader->input);
    return section.offset <= size && section.size <= size - section.offset;
}

static struct pg_error *refuse_cut(const struct header_reader *reader)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: the header is cut short or damaged\ncopy the file again, or record again", reader->name);
}

static struct pg_error *load(const struct header_reader *reader, struct pg_data_section section, pg_buffer *out)
{
    if (section.size > PG_MAX_DATA_SECTION)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "%s: a section of the header is larger than the limit of 256 MiB\n"
                            "the file is probably damaged: record again",
                            reader->name);
    out->count = 0;
    pg_vec_reserve(out, 0);
    return is_inside(reader, section) ? pg_input_read_at(reader->input, section.offset, section.size, out)
                                      : refuse_cut(reader);
}

static struct pg_error *read_attrs(const struct header_reader *reader, struct pg_data_section section,
                                   uint64_t entry_size)
{
    if (entry_size < SMALLEST_ATTR + SECTION_SIZE)
        return refuse_cut(reader);
    PG_AUTO_FREE pg_buffer entries = {0};
    PG_AUTO_FREE pg_buffer ids = {0};
    PG_TRY(load(reader, section, &entries));
    for (struct pg_cursor in = pg_cursor_at(pg_buffer_str(&entries), 0); pg_cursor_left(&in) >= entry_size;) {
        struct pg_str attr = pg_cursor_take(&in, entry_size - SECTION_SIZE);
        PG_TRY(load(reader, read_section(&in), &ids));
        if (!pg_catalog_add_attr(reader->catalog, attr, pg_buffer_str(&ids)))
            return pg_data_too_many_events(reader->name);
    }
    return NULL;
}

static struct pg_error *read_feature(const struct header_reader *reader, uint64_t features, unsigned feature,
                                     struct pg_data_header *header)
{
    if (!(features >> feature & 1))
        return NULL;
    uint64_t index = (uint64_t)__builtin_popcountll(features & ((UINT64_C(1) << feature) - 1));
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_input_read_at(reader->input, header->end + index * SECTION_SIZE, SECTION_SIZE, &bytes));
    struct pg_cursor in = pg_cursor_at(pg_buffer_str(&bytes), 0);
    struct pg_data_section section = read_section(&in);
    if (in.failed || !is_inside(reader, section)) {
        header->cut = true;
        return NULL;
    }
    PG_TRY(load(reader, section, &bytes));
    pg_catalog_add_feature(reader->catalog, feature, pg_buffer_str(&bytes));
    return NULL;
}

struct pg_error *pg_data_header_read(const struct pg_input *input, const char *name, struct pg_catalog *catalog,
                                     struct pg_data_header *ret)
{
    struct header_reader reader = {input, name, catalog};
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_input_read_at(input, 0, sizeof(struct pg_data_file_header), &bytes));
    if (is_big_endian(pg_buffer_str(&bytes)))
        return pg_error_new(
            PG_ERROR_BAD_INPUT,
            "%s: recorded on a big-endian machine\nprofgen reads recordings of little-endian programs only", name);
    struct pg_data_file_header file = {0};
    memcpy(&file, pg_buffer_str(&bytes).data, bytes.count);
    *ret =
        (struct pg_data_header){.start = file.size, .end = pg_input_size(input), .pipe = file.size == PIPE_HEADER_SIZE};
    if (ret->pipe && bytes.count >= PIPE_HEADER_SIZE)
        return NULL;

    /* The header of an old perf ends before the features. */
    bool has_features = file.size >= sizeof file;
    uint64_t features = has_features ? file.features[0] : 0;
    struct pg_data_section data = file.data;
    if (bytes.count < offsetof(struct pg_data_file_header, features) + has_features * sizeof features ||
        data.offset > ret->end)
        return refuse_cut(&reader);
    PG_TRY(read_attrs(&reader, file.attrs, file.attr_size));
    ret->start = data.offset;
    ret->directory = features >> PG_FEATURE_DIR_FORMAT & 1;
    ret->unfinished = !data.size;
    ret->cut = ret->unfinished || !is_inside(&reader, data);
    if (ret->cut)
        return NULL;
    ret->end = data.offset + data.size;
    PG_TRY(read_feature(&reader, features, PG_FEATURE_BUILD_ID, ret));
    PG_TRY(read_feature(&reader, features, PG_FEATURE_ARCH, ret));
    return read_feature(&reader, features, PG_FEATURE_EVENT_DESC, ret);
}
