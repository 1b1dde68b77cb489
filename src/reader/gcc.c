/* GCC's AutoFDO format, in versions 1 to 3. */
#include "reader/decoder.h"

static bool has_files(const struct pg_decoder *decoder)
{
    return decoder->profile->gcc.version >= PG_GCOV_WITH_FILES;
}

static uint64_t read_count(struct pg_decoder *decoder)
{
    uint64_t count = pg_cursor_u64(&decoder->in);
    if (count > INT64_MAX)
        pg_decoder_fail(decoder, "a count is negative");
    return count;
}

static pg_location read_location(struct pg_cursor *in)
{
    uint32_t word = pg_cursor_u32(in);
    return pg_location_of(word >> 16, word & UINT16_MAX);
}

static void expect_tag(struct pg_decoder *decoder, uint32_t tag)
{
    if (pg_cursor_u32(&decoder->in) != tag)
        pg_decoder_fail(decoder, "a section is missing");
}

/* Skips the section's length, which writers do not agree on. */
static void start_section(struct pg_decoder *decoder, uint32_t tag)
{
    expect_tag(decoder, tag);
    pg_cursor_u32(&decoder->in);
}

/* The summary follows from the counts, so it is computed again when it is needed. */
static void skip_summary(struct pg_decoder *decoder)
{
    enum { TOTALS_SIZE = 5 * 8, CUTOFF_SIZE = 4 + 2 * 8 };
    expect_tag(decoder, PG_GCOV_SUMMARY);
    pg_cursor_skip(&decoder->in, TOTALS_SIZE);
    pg_cursor_skip(&decoder->in, pg_count_times(pg_cursor_u64(&decoder->in), CUTOFF_SIZE));
}

/* Version 1 counts a string's length in padded words, and later ones in bytes. */
static struct pg_str read_string(struct pg_decoder *decoder)
{
    uint64_t unit = decoder->profile->gcc.version == 1 ? 4 : 1;
    return pg_str_at(pg_cursor_take(&decoder->in, unit * pg_cursor_u32(&decoder->in)), 0);
}

static void read_names(struct pg_decoder *decoder)
{
    struct pg_cursor *in = &decoder->in;
    struct pg_profile *profile = decoder->profile;
    PG_AUTO_FREE PG_VEC(struct pg_str) files = {0};
    start_section(decoder, PG_GCOV_NAMES);
    for (uint32_t left = has_files(decoder) ? pg_cursor_u32(in) : 0; left && !in->failed; left--)
        pg_vec_push(&files, pg_str_base_name(read_string(decoder)));
    for (uint32_t left = pg_cursor_u32(in); left && !in->failed; left--) {
        struct pg_str name = read_string(decoder), file = pg_str_of("");
        uint32_t index = has_files(decoder) ? pg_cursor_u32(in) : PG_GCOV_NO_FILE;
        if (index < files.count)
            file = files.items[index];
        else if (index != PG_GCOV_NO_FILE)
            pg_decoder_fail(decoder, "a source file is missing from the file table");
        pg_vec_push(&decoder->names, pg_gcc_intern(&profile->gcc, &profile->names, name, file));
    }
}

static void read_lines(struct pg_decoder *decoder, struct pg_node *node, uint32_t lines, uint64_t *total)
{
    struct pg_cursor *in = &decoder->in;
    for (; lines && !in->failed; lines--) {
        pg_location location = read_location(in);
        uint32_t calls = pg_cursor_u32(in);
        uint64_t count = read_count(decoder);
        pg_decoder_add_line(decoder, node, location, count);
        pg_count_add(total, count);
        for (; calls && !in->failed; calls--) {
            pg_cursor_u32(in); /* the kind of histogram */
            uint32_t name = pg_decoder_name(decoder, pg_cursor_u64(in));
            pg_decoder_add_call(decoder, node, location, name, read_count(decoder));
        }
    }
}

/* Returns the total, which the format does not store. */
static uint64_t read_function(struct pg_decoder *decoder, struct pg_node *parent, size_t depth)
{
    struct pg_cursor *in = &decoder->in;
    uint64_t head = depth == 1 ? read_count(decoder) : 0, total = 0;
    uint64_t first_time = depth == 1 && has_files(decoder) ? pg_cursor_u64(in) : 0;
    pg_location site = depth == 1 ? 0 : read_location(in);
    struct pg_node *node = pg_decoder_child(decoder, parent, site, pg_decoder_name(decoder, pg_cursor_u32(in)), depth);
    if (!node)
        return 0;
    uint32_t lines = pg_cursor_u32(in), inlinees = pg_cursor_u32(in);
    read_lines(decoder, node, lines, &total);
    for (; inlinees && !in->failed; inlinees--)
        pg_count_add(&total, read_function(decoder, node, depth + 1));
    node->has_samples = true;
    pg_gcc_note_time(&decoder->profile->gcc, node->name, first_time);
    pg_count_add(&node->head, head);
    pg_count_add(&node->total, total);
    return total;
}

struct pg_error *pg_decode_gcc(struct pg_decoder *decoder, const char *name)
{
    struct pg_cursor *in = &decoder->in;
    pg_cursor_u32(in);
    uint32_t version = pg_cursor_u32(in);
    if (version == PG_GCOV_OLD_STAMP)
        version = 1;
    if ((version < 1 || version > PG_GCOV_LAST_VERSION) && !in->failed)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: only versions 1 to 3 of GCC's AutoFDO format are supported\n"
                            "a .gcda file from -fprofile-generate is not a sample profile",
                            name);
    decoder->profile->gcc.version = version;
    pg_cursor_u32(in);
    if (has_files(decoder))
        skip_summary(decoder);
    read_names(decoder);
    start_section(decoder, PG_GCOV_FUNCTIONS);
    for (uint32_t left = pg_cursor_u32(in); left && !in->failed; left--)
        read_function(decoder, &decoder->profile->root, 1);
    start_section(decoder, PG_GCOV_MODULES);
    pg_cursor_u32(in);
    return pg_decoder_error(decoder, name, "the file");
}
