#include "writer/formats.h"

static void put_name_and_count(const struct pg_outline *outline, uint32_t name, uint64_t count, pg_buffer *out)
{
    pg_buffer_put(out, pg_names_text(&outline->profile->names, name));
    pg_vec_push(out, ':');
    pg_buffer_decimal(out, count);
}

static void start_line(size_t indent, pg_location location, pg_buffer *out)
{
    pg_buffer_spaces(out, indent);
    pg_buffer_location(out, location);
    pg_buffer_text(out, ": ");
}

static void put_metadata(size_t indent, const char *label, uint64_t value, pg_buffer *out)
{
    pg_buffer_spaces(out, indent);
    pg_buffer_text(out, label);
    pg_buffer_decimal(out, value);
    pg_vec_push(out, '\n');
}

static void put_body(struct pg_outline *outline, const struct pg_outline_entry *entry, size_t indent, pg_buffer *out)
{
    const struct pg_node *node = entry->node;
    uint32_t next_call = 0;
    PG_EACH (line, &node->lines) {
        start_line(indent, line->location, out);
        pg_buffer_decimal(out, line->count);
        pg_outline_take_targets(outline, node, line->location, &next_call);
        PG_EACH (call, &outline->targets) {
            pg_vec_push(out, ' ');
            put_name_and_count(outline, call->name, call->count, out);
        }
        pg_vec_push(out, '\n');
    }
    for (const struct pg_outline_entry *inlinee = entry; pg_next_inlinee(outline, entry, &inlinee);) {
        start_line(indent, inlinee->node->site, out);
        put_name_and_count(outline, inlinee->node->name, inlinee->node->total, out);
        pg_vec_push(out, '\n');
        put_body(outline, inlinee, indent + 1, out);
    }
    if (outline->profile->kind.probes)
        put_metadata(indent, "!CFGChecksum: ", node->checksum, out);
    if (node->attributes)
        put_metadata(indent, "!Attributes: ", node->attributes, out);
}

static void put_header(const struct pg_outline *outline, const struct pg_node *node, pg_buffer *out)
{
    if (outline->profile->kind.contexts) {
        pg_vec_push(out, '[');
        pg_buffer_context(out, outline->profile, node);
        pg_buffer_text(out, "]:");
        pg_buffer_decimal(out, node->total);
    } else {
        put_name_and_count(outline, node->name, node->total, out);
    }
    pg_vec_push(out, ':');
    pg_buffer_decimal(out, node->head);
    pg_vec_push(out, '\n');
}

struct pg_error *pg_encode_text(struct pg_outline *outline, pg_buffer *out)
{
    if (!outline->functions.count)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "the text format cannot hold a profile without functions\nwrite ext-binary instead");
    PG_TRY(pg_check_text_names(outline));
    PG_EACH (function, &outline->functions) {
        const struct pg_outline_entry *entry = &outline->entries.items[function->value];
        put_header(outline, entry->node, out);
        put_body(outline, entry, 1, out);
    }
    return NULL;
}
