#include <zlib.h>

#include "profile/encoding.h"
#include "writer/formats.h"

struct place {
    uint32_t key; /* the index of its name or its context */
    size_t offset;
};

struct encoder {
    struct pg_outline *outline;
    const struct pg_profile *profile;
    const struct pg_summary *summary;
    bool md5;
    struct place *places; /* by entry */
};

/* Each of these appends a section and returns its flags. */
typedef uint32_t section_writer(struct encoder *encoder, pg_buffer *out);

static uint32_t put_summary(struct encoder *encoder, pg_buffer *out)
{
    struct pg_profile_kind kind = encoder->profile->kind;
    pg_encode_summary(encoder->summary, out);
    return (kind.contexts ? PG_SUMMARY_CONTEXTS : 0u) | (kind.flow_sensitive ? PG_SUMMARY_FLOW_SENSITIVE : 0u) |
           (kind.preinlined ? PG_SUMMARY_PREINLINED : 0u);
}

static uint32_t put_names(struct encoder *encoder, pg_buffer *out)
{
    const struct pg_names *names = &encoder->profile->names;
    if (encoder->md5) {
        pg_buffer_uleb(out, encoder->outline->names.count);
        PG_EACH (id, &encoder->outline->names)
            pg_buffer_u64(out, pg_name_guid(&names->all.items[*id]));
        return PG_NAMES_MD5 | PG_NAMES_FIXED_LENGTH;
    }
    size_t start = out->count;
    pg_encode_names(encoder->outline, out);
    return pg_str_find(pg_str_from(pg_buffer_str(out), start), ".__uniq.") ? PG_NAMES_UNIQUE_SUFFIX : 0;
}

static uint32_t put_contexts(struct encoder *encoder, pg_buffer *out)
{
    const struct pg_outline *outline = encoder->outline;
    pg_buffer_uleb(out, encoder->profile->kind.contexts ? outline->functions.count : 0);
    if (!encoder->profile->kind.contexts)
        return 0;

    /* Consecutive contexts share their callers' frames, so each frame is encoded once. */
    PG_AUTO_FREE pg_buffer frames = {0};
    PG_AUTO_FREE size_t *name_ends = pg_alloc(PG_MAX_DEPTH, sizeof *name_ends);
    PG_EACH (entry, &outline->entries) {
        frames.count = entry->depth ? name_ends[entry->depth - 1] : 0;
        if (entry->depth)
            pg_encode_location(entry->node->site, &frames);
        pg_buffer_uleb(&frames, outline->ranks.items[entry->node->name]);
        name_ends[entry->depth] = frames.count;
        if (entry->is_function) {
            pg_buffer_uleb(out, entry->depth + 1u);
            pg_buffer_put(out, pg_buffer_str(&frames));
            pg_encode_location(0, out);
        }
    }
    return 0;
}

static uint32_t put_profiles(struct encoder *encoder, pg_buffer *out)
{
    size_t start = out->count;
    PG_EACH (function, &encoder->outline->functions) {
        struct place *place = &encoder->places[function->value];
        place->offset = out->count - start;
        pg_encode_function(encoder->outline, &encoder->outline->entries.items[function->value], place->key, out);
    }
    return 0;
}

static uint32_t put_symbols(struct encoder *encoder, pg_buffer *out)
{
    const struct pg_profile *profile = encoder->profile;
    PG_AUTO_FREE pg_u32s sorted = {0};
    pg_vec_append(&sorted, profile->symbols.items, profile->symbols.count);
    pg_sort_names(&profile->names, &sorted);
    PG_EACH (id, &sorted) {
        struct pg_str name = pg_names_text(&profile->names, *id);
        if (id == sorted.items || *id != id[-1])
            pg_vec_append(out, name.data, name.size + 1);
    }
    return 0;
}

static uint32_t put_offsets(struct encoder *encoder, pg_buffer *out)
{
    const struct pg_outline *outline = encoder->outline;
    pg_buffer_uleb(out, outline->functions.count);
    for (size_t i = 0; i < outline->entries.count; i++) {
        if (outline->entries.items[i].is_function) {
            pg_buffer_uleb(out, encoder->places[i].key);
            pg_buffer_uleb(out, encoder->places[i].offset);
        }
    }
    return encoder->profile->kind.contexts ? PG_OFFSETS_ORDERED : 0;
}

static uint32_t put_metadata(struct encoder *encoder, pg_buffer *out)
{
    const struct pg_outline *outline = encoder->outline;
    struct pg_profile_kind kind = encoder->profile->kind;
    uint32_t flags =
        (kind.probes ? PG_METADATA_CHECKSUMS : 0u) | (kind.contexts || kind.preinlined ? PG_METADATA_ATTRIBUTES : 0u);
    for (size_t i = 0; flags && i < outline->entries.count; i++) {
        const struct pg_outline_entry *entry = &outline->entries.items[i];
        if (!entry->node->has_samples)
            continue;
        if (!entry->is_function)
            pg_encode_location(entry->node->site, out);
        pg_buffer_uleb(out, encoder->places[i].key);
        if (flags & PG_METADATA_CHECKSUMS)
            pg_buffer_uleb(out, entry->node->checksum);
        if (flags & PG_METADATA_ATTRIBUTES)
            pg_buffer_uleb(out, entry->node->attributes);
        if (!kind.contexts)
            pg_buffer_uleb(out, pg_outline_inlinee_count(outline, entry));
    }
    return flags;
}

/* In the order of the file. The table lists the offsets before the profiles, because a compiler reads them first. */
static const struct {
    enum pg_section_type type;
    size_t table_index;
    section_writer *put;
} sections[] = {
    {PG_SECTION_SUMMARY, 0, put_summary},   {PG_SECTION_NAMES, 1, put_names},
    {PG_SECTION_CONTEXTS, 2, put_contexts}, {PG_SECTION_PROFILES, 4, put_profiles},
    {PG_SECTION_SYMBOLS, 5, put_symbols},   {PG_SECTION_OFFSETS, 3, put_offsets},
    {PG_SECTION_METADATA, 6, put_metadata},
};

static void compress_from(size_t start, pg_buffer *out)
{
    uLong size = out->count - start, packed_size = compressBound(size);
    PG_AUTO_FREE Bytef *packed = pg_realloc(NULL, packed_size, 1);
    if (compress2(packed, &packed_size, (const Bytef *)out->items + start, size, Z_DEFAULT_COMPRESSION) != Z_OK)
        pg_out_of_memory();
    out->count = start;
    pg_buffer_uleb(out, size);
    pg_buffer_uleb(out, packed_size);
    pg_vec_append(out, packed, packed_size);
}

static struct place *assign_keys(const struct pg_outline *outline)
{
    struct place *places = pg_alloc(outline->entries.count, sizeof *places);
    uint32_t contexts = 0;
    for (size_t i = 0; i < outline->entries.count; i++) {
        const struct pg_outline_entry *entry = &outline->entries.items[i];
        places[i].key = outline->profile->kind.contexts ? contexts : outline->ranks.items[entry->node->name];
        contexts += entry->is_function;
    }
    return places;
}

void pg_encode_extbinary(struct pg_outline *outline, const struct pg_summary *summary,
                         const struct pg_write_options *options, pg_buffer *out)
{
    struct encoder encoder = {outline, outline->profile, summary, options->md5 || pg_outline_has_hashes(outline),
                              assign_keys(outline)};
    struct pg_profile_section table[PG_LENGTH(sections)] = {0};
    size_t file_start = out->count;
    pg_buffer_uleb(out, PG_MAGIC_EXTBINARY);
    pg_buffer_uleb(out, PG_BINARY_VERSION);
    pg_buffer_u64(out, PG_LENGTH(table));
    size_t table_start = out->count;
    pg_vec_append(out, table, sizeof table);

    for (size_t i = 0; i < PG_LENGTH(sections); i++) {
        size_t start = out->count;
        uint32_t flags = sections[i].put(&encoder, out);
        if (options->compress && out->count > start)
            compress_from(start, out);
        table[sections[i].table_index] =
            (struct pg_profile_section){sections[i].type, options->compress ? PG_SECTION_COMPRESSED : 0, flags,
                                        start - file_start, out->count - start};
    }
    memcpy(out->items + table_start, table, sizeof table);
    free(encoder.places);
}
