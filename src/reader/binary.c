#include "reader/decoder.h"

enum { SMALLEST_LINE = 4, SUMMARY_FIELDS_BEFORE_FUNCTIONS = 4, FIELDS_OF_A_CUTOFF = 3 };

pg_location pg_decode_location(struct pg_decoder *decoder)
{
    uint64_t line = pg_cursor_uleb(&decoder->in), discriminator = pg_cursor_uleb(&decoder->in);
    if ((line | discriminator) > UINT32_MAX)
        pg_decoder_fail(decoder, "a line offset or discriminator has more than 32 bits");
    return pg_location_of((uint32_t)line, (uint32_t)discriminator);
}

void pg_decode_names(struct pg_decoder *decoder, uint32_t flags)
{
    struct pg_cursor *in = &decoder->in;
    struct pg_names *names = &decoder->profile->names;
    decoder->names.count = 0;
    for (uint64_t left = pg_cursor_uleb(in); left && !in->failed; left--) {
        uint32_t id;
        if (flags & PG_NAMES_FIXED_LENGTH)
            id = pg_names_intern_guid(names, pg_cursor_u64(in));
        else if (flags & PG_NAMES_MD5)
            id = pg_names_intern_guid(names, pg_cursor_uleb(in));
        else
            id = pg_decoder_intern(decoder, pg_cursor_string(in));
        pg_vec_push(&decoder->names, id);
    }
}

struct pg_node *pg_decode_context(struct pg_decoder *decoder)
{
    uint64_t index = pg_cursor_uleb(&decoder->in);
    if (!decoder->profile->kind.contexts)
        return pg_decoder_child(decoder, &decoder->profile->root, 0, pg_decoder_name(decoder, index), 1);
    if (index < decoder->contexts.count)
        return decoder->contexts.items[index];
    pg_decoder_fail(decoder, "a context is missing from the context table");
    return NULL;
}

static void read_lines(struct pg_decoder *decoder, struct pg_node *node)
{
    struct pg_cursor *in = &decoder->in;
    uint64_t lines = pg_cursor_uleb(in);
    if (lines > PG_MIN(pg_cursor_left(in) / SMALLEST_LINE, UINT32_MAX)) {
        pg_cursor_fail(in);
        return;
    }
    pg_node_reserve_lines(decoder->profile, node, (uint32_t)lines);
    for (; lines && !in->failed; lines--) {
        pg_location location = pg_decode_location(decoder);
        pg_decoder_add_line(decoder, node, location, pg_cursor_uleb(in));
        for (uint64_t calls = pg_cursor_uleb(in); calls && !in->failed; calls--) {
            uint32_t name = pg_decoder_name(decoder, pg_cursor_uleb(in));
            pg_decoder_add_call(decoder, node, location, name, pg_cursor_uleb(in));
        }
    }
}

static void read_vtables(struct pg_decoder *decoder, struct pg_node *node)
{
    struct pg_cursor *in = &decoder->in;
    for (uint64_t locations = pg_cursor_uleb(in); locations && !in->failed; locations--) {
        pg_location location = pg_decode_location(decoder);
        for (uint64_t vtables = pg_cursor_uleb(in); vtables && !in->failed; vtables--) {
            uint32_t name = pg_decoder_name(decoder, pg_cursor_uleb(in));
            pg_decoder_add_vtable(decoder, node, location, name, pg_cursor_uleb(in));
        }
    }
}

static void read_body(struct pg_decoder *decoder, struct pg_node *node, size_t depth)
{
    struct pg_cursor *in = &decoder->in;
    node->has_samples = true;
    pg_count_add(&node->total, pg_cursor_uleb(in));
    read_lines(decoder, node);
    uint64_t inlinees = pg_cursor_uleb(in);
    if (inlinees && decoder->profile->kind.contexts)
        pg_decoder_fail(decoder, "a full context has inlinees");
    for (; inlinees && !in->failed; inlinees--) {
        pg_location site = pg_decode_location(decoder);
        uint32_t name = pg_decoder_name(decoder, pg_cursor_uleb(in));
        struct pg_node *inlinee = pg_decoder_child(decoder, node, site, name, depth + 1);
        if (inlinee)
            read_body(decoder, inlinee, depth + 1);
    }
    if (decoder->has_vtables)
        read_vtables(decoder, node);
}

uint64_t pg_decode_functions(struct pg_decoder *decoder)
{
    uint64_t count = 0;
    for (; pg_cursor_left(&decoder->in); count++) {
        uint64_t head = pg_cursor_uleb(&decoder->in);
        struct pg_node *node = pg_decode_context(decoder);
        if (node) {
            pg_count_add(&node->head, head);
            read_body(decoder, node, 1);
        }
    }
    return count;
}

static void skip_numbers(struct pg_cursor *in, uint64_t count)
{
    for (; count && !in->failed; count--)
        pg_cursor_uleb(in);
}

struct pg_error *pg_decode_binary(struct pg_decoder *decoder, const char *name)
{
    struct pg_cursor *in = &decoder->in;
    skip_numbers(in, SUMMARY_FIELDS_BEFORE_FUNCTIONS);
    uint64_t functions = pg_cursor_uleb(in);
    skip_numbers(in, pg_count_times(pg_cursor_uleb(in), FIELDS_OF_A_CUTOFF));
    pg_decode_names(decoder, 0);

    /* Nothing else shows that the file was cut between two functions. */
    if (pg_decode_functions(decoder) < functions)
        pg_cursor_fail(in);
    return pg_decoder_error(decoder, name, "the file");
}
