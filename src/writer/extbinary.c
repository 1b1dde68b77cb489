/* LLVM's ext-binary format: a table of sections, each of which may be compressed. */
#include "base/decompress.h"
#include "profile/encoding.h"
#include "profile/name_order.h"
#include "writer/compress.h"
#include "writer/formats.h"

enum { ENTRIES_PER_SLICE = 1024, HASHES_PER_SLICE = 512 };

struct extbinary_encoder {
    const struct pg_outline *outline;
    const struct pg_profile *profile;
    const struct pg_summary *summary;
    unsigned threads;
    bool md5;
    uint64_t limit; /* the size of a buffer at which encoding stops */

    /* Both by entry. An offset is the place of a function in the profiles section, and until that is known, its size.
     */
    uint32_t *context_indexes; /* in the contexts section; NULL without full contexts */
    uint64_t *offsets;
};

/* Each of these appends a section and returns its flags. */
typedef uint32_t section_writer(const struct extbinary_encoder *encoder, pg_buffer *out);

/* The number by which the file refers to a function or an inlinee. */
static uint32_t key_of(const struct extbinary_encoder *encoder, const struct pg_outline_entry *entry)
{
    const struct pg_outline *outline = encoder->outline;
    if (encoder->context_indexes)
        return encoder->context_indexes[entry - outline->entries.items];
    return outline->ranks.items[entry->node->name];
}

static void encode_entries(const struct extbinary_encoder *encoder, pg_slice_encoder *encode, pg_buffer *out)
{
    struct pg_slices slices = {encoder->outline->entries.count, ENTRIES_PER_SLICE, encode, encoder};
    pg_encode_slices(slices, encoder->threads, encoder->limit, out);
}

static uint32_t put_summary(const struct extbinary_encoder *encoder, pg_buffer *out)
{
    struct pg_profile_kind kind = encoder->profile->kind;
    pg_encode_summary(encoder->summary, out);
    return (kind.contexts ? PG_SUMMARY_CONTEXTS : 0u) | (kind.flow_sensitive ? PG_SUMMARY_FLOW_SENSITIVE : 0u) |
           (kind.preinlined ? PG_SUMMARY_PREINLINED : 0u) |
           (encoder->profile->vtables.lists.count ? PG_SUMMARY_VTABLES : 0u);
}

static void encode_hashes(const void *context, size_t first, size_t end, pg_buffer *out)
{
    const struct pg_outline *outline = context;
    for (size_t i = first; i < end; i++)
        pg_buffer_u64(out, pg_name_guid(&outline->profile->names.all.items[outline->names.items[i]]));
}

/* Unless the names section says that it has such suffixes, clang looks functions up without theirs. */
static bool hashes_unique_suffixes(const struct pg_outline *outline)
{
    PG_EACH (id, &outline->names)
        if (pg_str_find(pg_names_text(&outline->profile->names, *id), PG_UNIQUE_SUFFIX))
            return true;
    return outline->profile->hides_unique_suffixes;
}

static uint32_t put_names(const struct extbinary_encoder *encoder, pg_buffer *out)
{
    const struct pg_outline *outline = encoder->outline;
    if (encoder->md5) {
        pg_buffer_uleb(out, outline->names.count);
        pg_encode_slices((struct pg_slices){outline->names.count, HASHES_PER_SLICE, encode_hashes, outline},
                         encoder->threads, encoder->limit, out);
        bool is_marked = hashes_unique_suffixes(outline);
        return PG_NAMES_MD5 | PG_NAMES_FIXED_LENGTH | (is_marked ? PG_NAMES_UNIQUE_SUFFIX : 0u);
    }
    size_t start = out->count;
    pg_encode_names(outline, encoder->threads, out);
    return pg_str_find(pg_str_from(pg_buffer_str(out), start), PG_UNIQUE_SUFFIX) ? PG_NAMES_UNIQUE_SUFFIX : 0;
}

/* The encoded frames of one context. The next context shares those of its callers, so they are encoded only once. */
struct encoded_frames {
    pg_buffer bytes;
    uint32_t ends[PG_MAX_DEPTH]; /* by depth: where the name of that frame ends */
};

static void set_frame(struct encoded_frames *frames, const struct pg_outline *outline, const struct pg_node *node,
                      unsigned depth)
{
    frames->bytes.count = depth ? frames->ends[depth - 1] : 0;
    if (depth)
        pg_encode_location(node->site, &frames->bytes);
    pg_buffer_uleb(&frames->bytes, outline->ranks.items[node->name]);
    frames->ends[depth] = (uint32_t)frames->bytes.count;
}

static void set_callers(struct encoded_frames *frames, const struct pg_outline *outline, const struct pg_node *node,
                        unsigned depth)
{
    if (!depth)
        return;
    set_callers(frames, outline, node->parent, depth - 1);
    set_frame(frames, outline, node->parent, depth - 1);
}

static void encode_contexts(const void *context, size_t first, size_t end, pg_buffer *out)
{
    const struct pg_outline *outline = ((const struct extbinary_encoder *)context)->outline;
    const struct pg_outline_entry *entries = outline->entries.items;
    PG_AUTO_FREE struct encoded_frames frames = {0};
    set_callers(&frames, outline, entries[first].node, entries[first].depth);
    for (const struct pg_outline_entry *entry = entries + first; entry < entries + end; entry++) {
        pg_outline_prefetch(outline, entry);
        set_frame(&frames, outline, entry->node, entry->depth);
        if (entry->is_function) {
            pg_buffer_uleb(out, entry->depth + 1u);
            pg_buffer_put(out, pg_buffer_str(&frames.bytes));
            pg_encode_location(0, out);
        }
    }
}

static uint32_t put_contexts(const struct extbinary_encoder *encoder, pg_buffer *out)
{
    pg_buffer_uleb(out, encoder->profile->kind.contexts ? encoder->outline->functions.count : 0);
    if (encoder->profile->kind.contexts)
        encode_entries(encoder, encode_contexts, out);
    return 0;
}

static void encode_profiles(const void *context, size_t first, size_t end, pg_buffer *out)
{
    const struct extbinary_encoder *encoder = context;
    PG_AUTO_FREE pg_call_targets targets = {0};
    for (size_t i = first; i < end; i++) {
        const struct pg_outline_entry *entry = pg_function_entry(encoder->outline, i);
        size_t start = out->count;
        pg_encode_function(encoder->outline, entry, key_of(encoder, entry), &targets, out);
        encoder->offsets[entry - encoder->outline->entries.items] = out->count - start;
    }
}

static uint32_t put_profiles(const struct extbinary_encoder *encoder, pg_buffer *out)
{
    pg_encode_slices(pg_function_slices(encoder->outline, encode_profiles, encoder), encoder->threads, encoder->limit,
                     out);
    uint64_t offset = 0;
    PG_EACH (function, &encoder->outline->functions) {
        uint64_t size = encoder->offsets[function->value];
        encoder->offsets[function->value] = offset;
        offset += size;
    }
    return 0;
}

static uint32_t put_symbols(const struct extbinary_encoder *encoder, pg_buffer *out)
{
    const struct pg_profile *profile = encoder->profile;
    PG_AUTO_FREE pg_u32s sorted = {0};
    pg_vec_append(&sorted, profile->symbols.items, profile->symbols.count);
    pg_sort_names(&profile->names, &sorted, encoder->threads);
    PG_EACH (id, &sorted) {
        struct pg_str name = pg_names_text(&profile->names, *id);
        if (id == sorted.items || *id != id[-1])
            pg_vec_append(out, name.data, name.size + 1);
    }
    return 0;
}

static void encode_offsets(const void *context, size_t first, size_t end, pg_buffer *out)
{
    const struct extbinary_encoder *encoder = context;
    for (size_t i = first; i < end; i++) {
        const struct pg_outline_entry *entry = &encoder->outline->entries.items[i];
        if (entry->is_function) {
            pg_buffer_uleb(out, key_of(encoder, entry));
            pg_buffer_uleb(out, encoder->offsets[i]);
        }
    }
}

static uint32_t put_offsets(const struct extbinary_encoder *encoder, pg_buffer *out)
{
    pg_buffer_uleb(out, encoder->outline->functions.count);
    encode_entries(encoder, encode_offsets, out);
    return encoder->profile->kind.contexts ? PG_OFFSETS_ORDERED : 0;
}

static uint32_t metadata_flags(struct pg_profile_kind kind)
{
    return (kind.probes ? PG_METADATA_CHECKSUMS : 0u) |
           (kind.contexts || kind.preinlined ? PG_METADATA_ATTRIBUTES : 0u);
}

static void encode_metadata(const void *context, size_t first, size_t end, pg_buffer *out)
{
    const struct extbinary_encoder *encoder = context;
    const struct pg_outline *outline = encoder->outline;
    struct pg_profile_kind kind = encoder->profile->kind;
    for (const struct pg_outline_entry *entry = outline->entries.items + first; entry < outline->entries.items + end;
         entry++) {
        pg_outline_prefetch(outline, entry);
        if (!entry->node->has_samples)
            continue;
        if (!entry->is_function)
            pg_encode_location(entry->node->site, out);
        pg_buffer_uleb(out, key_of(encoder, entry));
        if (metadata_flags(kind) & PG_METADATA_CHECKSUMS)
            pg_buffer_uleb(out, entry->node->checksum);
        if (metadata_flags(kind) & PG_METADATA_ATTRIBUTES)
            pg_buffer_uleb(out, entry->node->attributes);
        if (!kind.contexts)
            pg_buffer_uleb(out, pg_outline_inlinee_count(outline, entry));
    }
}

static uint32_t put_metadata(const struct extbinary_encoder *encoder, pg_buffer *out)
{
    uint32_t flags = metadata_flags(encoder->profile->kind);
    if (flags)
        encode_entries(encoder, encode_metadata, out);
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

enum { SECTION_COUNT = PG_LENGTH(sections) };

/* This and the next set the flags and sizes in `table`, which is in the order of the file. */
static void put_plain_sections(struct extbinary_encoder *encoder, struct pg_profile_section *table, pg_buffer *out)
{
    encoder->limit = out->count + PG_MAX_LOADED_SIZE;
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        size_t start = out->count;
        table[i].flags = sections[i].put(encoder, out);
        table[i].size = out->count - start;
    }
}

static void free_sections(pg_buffer (*contents)[SECTION_COUNT])
{
    for (size_t i = 0; i < SECTION_COUNT; i++)
        free((*contents)[i].items);
}

static struct pg_error *put_compressed_sections(struct extbinary_encoder *encoder, struct pg_profile_section *table,
                                                pg_buffer *out)
{
    PG_CLEANUP(free_sections) pg_buffer contents[SECTION_COUNT] = {0};
    uint64_t plain_sizes[SECTION_COUNT];
    encoder->limit = PG_MAX_EXPANDED_SIZE;
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        table[i].common_flags = PG_SECTION_COMPRESSED;
        table[i].flags = sections[i].put(encoder, &contents[i]);
        plain_sizes[i] = contents[i].count;
        if (plain_sizes[i] > encoder->limit)
            return pg_error_new(
                PG_ERROR_UNSUPPORTED,
                "the %s section would expand to more than 16 GiB, so it could not be read back\n"
                "use fewer inputs, or make the profile smaller by trimming or merging its cold contexts",
                pg_profile_section_name(sections[i].type));
    }
    pg_compress_buffers(contents, SECTION_COUNT, encoder->threads);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        size_t start = out->count;
        if (plain_sizes[i]) {
            pg_buffer_uleb(out, plain_sizes[i]);
            pg_buffer_uleb(out, contents[i].count);
            pg_buffer_put(out, pg_buffer_str(&contents[i]));
        }
        table[i].size = out->count - start;
    }
    return NULL;
}

static uint32_t *number_contexts(const struct pg_outline *outline)
{
    uint32_t *indexes = pg_realloc(NULL, outline->entries.count, sizeof *indexes), next = 0;
    for (size_t i = 0; i < outline->entries.count; i++) {
        indexes[i] = next;
        next += outline->entries.items[i].is_function;
    }
    return indexes;
}

struct pg_error *pg_encode_extbinary(const struct pg_outline *outline, const struct pg_summary *summary,
                                     const struct pg_write_options *options, pg_buffer *out)
{
    PG_AUTO_FREE uint32_t *context_indexes = outline->profile->kind.contexts ? number_contexts(outline) : NULL;
    PG_AUTO_FREE uint64_t *offsets = pg_alloc(outline->entries.count, sizeof *offsets);
    struct extbinary_encoder encoder = {.outline = outline,
                                        .profile = outline->profile,
                                        .summary = summary,
                                        .threads = options->threads,
                                        .md5 = options->md5 || pg_outline_has_hashes(outline),
                                        .context_indexes = context_indexes,
                                        .offsets = offsets};
    struct pg_profile_section table[SECTION_COUNT] = {0};
    size_t file_start = out->count;
    pg_buffer_uleb(out, PG_MAGIC_EXTBINARY);
    pg_buffer_uleb(out, PG_BINARY_VERSION);
    pg_buffer_u64(out, SECTION_COUNT);
    size_t table_start = out->count;
    pg_vec_append(out, table, sizeof table);

    uint64_t offset = out->count - file_start;
    if (options->compress)
        PG_TRY(put_compressed_sections(&encoder, table, out));
    else
        put_plain_sections(&encoder, table, out);
    for (size_t i = 0; i < SECTION_COUNT; offset += table[i++].size) {
        table[i].type = sections[i].type;
        table[i].offset = offset;
        memcpy(out->items + table_start + sections[i].table_index * sizeof *table, &table[i], sizeof *table);
    }
    return NULL;
}
