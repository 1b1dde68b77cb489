#include "reader/decoder.h"

enum { QUOTED_SIZE = 80 };

/* The function being read, then the inlinees that lead to the current line. */
typedef pg_nodes open_nodes;

/* Removes ":COUNT" from the end. */
static bool cut_count(struct pg_str *text, uint64_t *ret)
{
    const char *colon = pg_str_find_last(*text, ':');
    if (!colon || !pg_str_to_decimal(pg_str_from(*text, (size_t)(colon + 1 - text->data)), ret))
        return false;
    *text = pg_str_until(*text, colon);
    return true;
}

static struct pg_node *read_context(struct pg_decoder *decoder, struct pg_str frames)
{
    struct pg_node *node = &decoder->profile->root;
    pg_location site = 0, next_site;
    size_t depth = 0;
    do {
        struct pg_str name;
        if (!pg_context_cut_frame(&frames, &name, &next_site))
            pg_decoder_fail(decoder, "expected a context such as [main:3.1 @ foo:2 @ bar]");
        node = pg_decoder_child(decoder, node, site, pg_decoder_intern(decoder, name), ++depth);
        site = next_site;
    } while (node && frames.size);
    return node;
}

static void read_header(struct pg_decoder *decoder, open_nodes *open, struct pg_str line)
{
    struct pg_profile *profile = decoder->profile;
    uint64_t head = 0, total = 0;
    if (!cut_count(&line, &head) || !cut_count(&line, &total))
        pg_decoder_fail(decoder, "expected NAME:TOTAL:HEAD");
    bool is_context = pg_str_eat(&line, "[");
    if (is_context && !pg_str_eat_suffix(&line, "]"))
        pg_decoder_fail(decoder, "a context lacks its closing bracket");
    if (open->count && is_context != profile->kind.contexts)
        pg_decoder_fail(decoder, "full contexts are mixed with plain functions");
    profile->kind.contexts = is_context;
    struct pg_node *node = is_context
                               ? read_context(decoder, line)
                               : pg_decoder_child(decoder, &profile->root, 0, pg_decoder_intern(decoder, line), 1);
    if (!node)
        return;
    node->has_samples = true;
    pg_count_add(&node->total, total);
    pg_count_add(&node->head, head);
    open->count = 0;
    pg_vec_push(open, node);
}

static void read_metadata(struct pg_decoder *decoder, struct pg_node *node, struct pg_str line)
{
    struct pg_str label = pg_str_cut(&line, ":");
    uint64_t value;
    bool has_value = pg_str_to_decimal(pg_str_trim(line), &value);
    if (has_value && pg_str_is(label, "CFGChecksum")) {
        pg_decoder_set_checksum(decoder, node, value);
        decoder->profile->kind.probes = true;
    } else if (has_value && pg_str_is(label, "Attributes")) {
        pg_decoder_set_attributes(decoder, node, value);
        decoder->profile->kind.preinlined |= (value & PG_SHOULD_BE_INLINED) != 0;
    } else if (!pg_str_is(label, "Flat")) {
        pg_decoder_fail(decoder, "expected !CFGChecksum: NUMBER or !Attributes: NUMBER");
    }
}

/* A name may hold colons and spaces, so a target ends with the first word that ends in ":COUNT". */
static void read_targets(struct pg_decoder *decoder, struct pg_node *node, pg_location location, struct pg_str rest,
                         bool are_vtables)
{
    for (pg_str_eat_blanks(&rest); rest.size && !decoder->in.failed; pg_str_eat_blanks(&rest)) {
        struct pg_str name = rest, word;
        uint64_t count = 0;
        do
            word = pg_str_cut_word(&rest);
        while (word.size && !cut_count(&word, &count));
        name = pg_str_until(name, word.data + word.size);
        if (word.data + word.size == rest.data)
            pg_decoder_fail(decoder,
                            are_vtables ? "expected vtables as NAME:COUNT" : "expected call targets as NAME:COUNT");
        (are_vtables ? pg_decoder_add_vtable : pg_decoder_add_call)(decoder, node, location,
                                                                    pg_decoder_intern(decoder, name), count);
    }
}

static void read_inlinee(struct pg_decoder *decoder, open_nodes *open, pg_location site, struct pg_str rest)
{
    uint64_t total = 0;
    if (!cut_count(&rest, &total))
        pg_decoder_fail(decoder, "expected a count, or an inlinee as NAME:TOTAL");
    if (decoder->profile->kind.contexts)
        pg_decoder_fail(decoder, "a full context has inlinees");
    uint32_t name = pg_decoder_intern(decoder, rest);
    struct pg_node *inlinee = pg_decoder_child(decoder, pg_vec_last(open), site, name, open->count + 1);
    if (!inlinee)
        return;
    inlinee->has_samples = true;
    pg_count_add(&inlinee->total, total);
    pg_vec_push(open, inlinee);
}

static void read_indented(struct pg_decoder *decoder, open_nodes *open, struct pg_str line)
{
    struct pg_node *node = pg_vec_last(open);
    if (pg_str_eat(&line, "!")) {
        read_metadata(decoder, node, line);
        return;
    }
    const char *colon = memchr(line.data, ':', line.size);
    pg_location location;
    if (!colon || !pg_location_parse(pg_str_until(line, colon), &location)) {
        pg_decoder_fail(decoder, "expected OFFSET: or OFFSET.DISCRIMINATOR:");
        return;
    }
    line = pg_str_from(line, (size_t)(colon + 1 - line.data));
    pg_str_eat_blanks(&line);
    struct pg_str rest = line;
    uint64_t count;
    if (pg_str_eat_decimal(&rest, &count) && (!rest.size || pg_is_blank(rest.data[0]))) {
        pg_decoder_add_line(decoder, node, location, count);
        if (rest.size)
            read_targets(decoder, node, location, rest, false);
    } else if (pg_str_eat(&line, "vtables ")) {
        read_targets(decoder, node, location, line, true);
    } else {
        read_inlinee(decoder, open, location, line);
    }
}

static void read_line(struct pg_decoder *decoder, open_nodes *open, struct pg_str line)
{
    while (line.size && pg_is_blank(line.data[line.size - 1]))
        line.size--;
    size_t depth = 0;
    while (depth < line.size && line.data[depth] == ' ')
        depth++;
    if (depth == line.size || line.data[depth] == '#')
        return;
    if (!depth) {
        read_header(decoder, open, line);
    } else if (open->count) {
        open->count = PG_MIN(open->count, depth);
        read_indented(decoder, open, pg_str_from(line, depth));
    } else {
        pg_decoder_fail(decoder, "expected NAME:TOTAL:HEAD");
    }
}

struct pg_error *pg_decode_text(struct pg_decoder *decoder, const char *name)
{
    struct pg_str text = pg_cursor_take(&decoder->in, pg_cursor_left(&decoder->in));
    const char *advice =
        "give a profile that profgen or llvm-profgen wrote, not a recording or an instrumented profile";
    if (memchr(text.data, '\0', text.size))
        return pg_error_new(PG_ERROR_BAD_INPUT, "%s: not a sample profile\n%s", name, advice);
    pg_str_eat_byte_order_mark(&text);

    PG_AUTO_FREE open_nodes open = {0};
    for (size_t number = 1; text.size; number++) {
        struct pg_str line = pg_str_cut_line(&text);
        read_line(decoder, &open, line);
        line.size = PG_MIN(line.size, QUOTED_SIZE);
        if (decoder->problem && open.count)
            return pg_error_new(PG_ERROR_BAD_INPUT, "%s:%zu: %s\nthe line starts \"%.*s\"", name, number,
                                decoder->problem, PG_STR_ARGS(line));
        if (decoder->problem)
            return pg_error_new(PG_ERROR_BAD_INPUT, "%s:%zu: not a sample profile: %s\n%s", name, number,
                                decoder->problem, advice);
    }
    return open.count ? NULL : pg_error_new(PG_ERROR_BAD_INPUT, "%s: the profile is empty\ngenerate it again", name);
}
