#include "reader/decoder.h"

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

/* Returns the number of its items. */
static uint32_t start_section(struct pg_decoder *decoder, uint32_t tag)
{
    if (pg_cursor_u32(&decoder->in) != tag)
        pg_decoder_fail(decoder, "a section is missing");
    pg_cursor_u32(&decoder->in);
    return pg_cursor_u32(&decoder->in);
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
    pg_location site = depth == 1 ? 0 : read_location(in);
    struct pg_node *node = pg_decoder_child(decoder, parent, site, pg_decoder_name(decoder, pg_cursor_u32(in)), depth);
    if (!node)
        return 0;
    uint32_t lines = pg_cursor_u32(in), inlinees = pg_cursor_u32(in);
    read_lines(decoder, node, lines, &total);
    for (; inlinees && !in->failed; inlinees--)
        pg_count_add(&total, read_function(decoder, node, depth + 1));
    node->has_samples = true;
    pg_count_add(&node->head, head);
    pg_count_add(&node->total, total);
    return total;
}

struct pg_error *pg_decode_gcc(struct pg_decoder *decoder, const char *name)
{
    struct pg_cursor *in = &decoder->in;
    pg_cursor_u32(in);
    uint32_t version = pg_cursor_u32(in);
    if (version != 1 && version != 2 && !in->failed)
        return pg_error_new("%s: only versions 1 and 2 of GCC's AutoFDO format are supported\n"
                            "a .gcda file from -fprofile-generate is not a sample profile",
                            name);
    pg_cursor_u32(in);
    for (uint32_t left = start_section(decoder, PG_GCOV_NAMES); left && !in->failed; left--) {
        struct pg_str padded = pg_cursor_take(in, (uint64_t)pg_cursor_u32(in) * (version == 1 ? 4 : 1));
        pg_vec_push(&decoder->names, pg_names_intern(&decoder->profile->names, pg_str_at(padded, 0)));
    }
    for (uint32_t left = start_section(decoder, PG_GCOV_FUNCTIONS); left && !in->failed; left--)
        read_function(decoder, &decoder->profile->root, 1);
    start_section(decoder, PG_GCOV_MODULES);
    return pg_decoder_error(decoder, name, "the file");
}
