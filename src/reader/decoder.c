#include "reader/decoder.h"

_Static_assert(PG_MAX_DEPTH == 4096, "a message states the limit");

void pg_decoder_fail(struct pg_decoder *decoder, const char *problem)
{
    if (decoder->in.failed)
        return;
    decoder->problem = problem;
    decoder->problem_offset = pg_cursor_offset(&decoder->in);
    pg_cursor_fail(&decoder->in);
}

struct pg_error *pg_decoder_error(const struct pg_decoder *decoder, const char *name, const char *part)
{
    if (decoder->problem)
        return pg_error_new(PG_ERROR_BAD_INPUT, "%s: byte %zu of %s: %s", name, decoder->problem_offset, part,
                            decoder->problem);
    if (decoder->in.failed)
        return pg_error_new(PG_ERROR_BAD_INPUT, "%s: %s is cut short or damaged\ncopy or generate the profile again",
                            name, part);
    return NULL;
}

struct pg_node *pg_decoder_child(struct pg_decoder *decoder, struct pg_node *parent, pg_location site, uint32_t name,
                                 size_t depth)
{
    if (depth > PG_MAX_DEPTH)
        pg_decoder_fail(decoder, "a context or inline chain has more than 4096 frames");
    if (decoder->in.failed)
        return NULL;
    return pg_builder_child(&decoder->builder, parent, site, name);
}

void pg_decoder_add_line(struct pg_decoder *decoder, struct pg_node *node, pg_location location, uint64_t count)
{
    if (!decoder->in.failed)
        pg_builder_add_line(&decoder->builder, node, location, count);
}

void pg_decoder_add_call(struct pg_decoder *decoder, struct pg_node *node, pg_location location, uint32_t name,
                         uint64_t count)
{
    if (!decoder->in.failed)
        pg_builder_add_call(&decoder->builder, node, location, name, count);
}

void pg_decoder_add_vtable(struct pg_decoder *decoder, struct pg_node *node, pg_location location, uint32_t name,
                           uint64_t count)
{
    if (decoder->profile->kind.contexts)
        pg_decoder_fail(decoder, "a full context has vtable counts");
    if (!decoder->in.failed)
        pg_vtable_counts_add(&decoder->profile->vtables, node, (struct pg_vtable_count){location, count, name});
}

void pg_decoder_set_checksum(struct pg_decoder *decoder, struct pg_node *node, uint64_t checksum)
{
    if (node->checksum && node->checksum != checksum)
        pg_decoder_fail(decoder, "a function has two different checksums");
    node->checksum = checksum;
}

void pg_decoder_set_attributes(struct pg_decoder *decoder, struct pg_node *node, uint64_t attributes)
{
    if (attributes > UINT16_MAX)
        pg_decoder_fail(decoder, "a function has unknown attributes");
    node->attributes = (uint16_t)attributes;
}

uint32_t pg_decoder_intern(struct pg_decoder *decoder, struct pg_str name)
{
    uint64_t guid;
    if (pg_name_spells_md5(name, &guid))
        return pg_names_intern_guid(&decoder->profile->names, guid);
    return pg_names_intern(&decoder->profile->names, name);
}

uint32_t pg_decoder_name(struct pg_decoder *decoder, uint64_t index)
{
    if (index < decoder->names.count)
        return decoder->names.items[index];
    pg_decoder_fail(decoder, "a name is missing from the name table");
    return 0;
}
