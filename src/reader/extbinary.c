#include <inttypes.h>

#include "base/decompress.h"
#include "reader/decoder.h"

static void read_kind(struct pg_decoder *decoder, uint32_t flags)
{
    struct pg_profile_kind *kind = &decoder->profile->kind;
    if (decoder->profile->root.children.count)
        pg_decoder_fail(decoder, "the summary comes after the functions");
    decoder->has_vtables = flags & PG_SUMMARY_VTABLES;
    kind->contexts = flags & PG_SUMMARY_CONTEXTS;
    kind->flow_sensitive = flags & PG_SUMMARY_FLOW_SENSITIVE;
    kind->preinlined = flags & PG_SUMMARY_PREINLINED;
}

static void read_contexts(struct pg_decoder *decoder)
{
    struct pg_cursor *in = &decoder->in;
    uint64_t count = pg_cursor_uleb(in);
    if (count && !decoder->profile->kind.contexts)
        pg_decoder_fail(decoder, "a profile without contexts has a context table");

    /* The table is sorted, so a context mostly repeats the frames of the one before. */
    PG_AUTO_FREE pg_nodes path = {0};
    for (decoder->contexts.count = 0; count && !in->failed; count--) {
        uint64_t frames = pg_cursor_uleb(in);
        if (!frames)
            pg_decoder_fail(decoder, "a context is empty");
        struct pg_node *node = &decoder->profile->root;
        pg_location site = 0;
        for (size_t i = 0; i < frames && !in->failed; i++) {
            uint32_t name = pg_decoder_name(decoder, pg_cursor_uleb(in));
            if (i == path.count || path.items[i]->name != name || path.items[i]->site != site) {
                path.count = i;
                pg_vec_push(&path, pg_decoder_child(decoder, node, site, name, i + 1));
            }
            node = path.items[i];
            site = pg_decode_location(decoder);
        }
        pg_vec_push(&decoder->contexts, node);
    }
}

/* A table in Eytzinger order starts with the sizes of three arrays of hashes, for the functions with inlinees, those
 * without, and all other names. An index counts through all three, so their order is of no concern here. */
static void read_eytzinger_names(struct pg_decoder *decoder)
{
    enum { ARRAY_COUNT = 3 };
    struct pg_cursor *in = &decoder->in;
    uint64_t count = 0;
    for (int i = 0; i < ARRAY_COUNT; i++)
        pg_count_add(&count, pg_cursor_uleb(in));
    if (pg_count_times(count, sizeof(uint64_t)) != pg_cursor_left(in))
        pg_decoder_fail(decoder, "the numbers of names do not agree with the section's size");
    for (decoder->names.count = 0; count && !in->failed; count--)
        pg_vec_push(&decoder->names, pg_names_intern_guid(&decoder->profile->names, pg_cursor_u64(in)));
}

static void read_names(struct pg_decoder *decoder, uint32_t flags)
{
    bool are_hashed = flags & (PG_NAMES_MD5 | PG_NAMES_FIXED_LENGTH);
    decoder->profile->hides_unique_suffixes |= are_hashed && flags & PG_NAMES_UNIQUE_SUFFIX;
    if (!(flags & PG_NAMES_EYTZINGER))
        pg_decode_names(decoder, flags);
    else if (flags & PG_NAMES_FIXED_LENGTH)
        read_eytzinger_names(decoder);
    else
        pg_decoder_fail(decoder, "a table in Eytzinger order is not marked as one of MD5 hashes");
}

static void read_symbols(struct pg_decoder *decoder, uint32_t flags)
{
    struct pg_profile *profile = decoder->profile;
    if (flags & PG_SYMBOLS_MD5) {
        profile->had_hashed_symbols = true;
        return;
    }
    while (pg_cursor_left(&decoder->in))
        pg_vec_push(&profile->symbols, pg_names_intern(&profile->names, pg_cursor_string(&decoder->in)));
}

static void read_metadata(struct pg_decoder *decoder, struct pg_node *node, uint32_t flags, size_t depth)
{
    struct pg_cursor *in = &decoder->in;
    if (!node || !node->has_samples) {
        pg_decoder_fail(decoder, "there is metadata for a function that has no profile");
        return;
    }
    if (flags & PG_METADATA_CHECKSUMS)
        pg_decoder_set_checksum(decoder, node, pg_cursor_uleb(in));
    if (flags & PG_METADATA_ATTRIBUTES)
        pg_decoder_set_attributes(decoder, node, pg_cursor_uleb(in));
    if (decoder->profile->kind.contexts)
        return;
    for (uint64_t inlinees = pg_cursor_uleb(in); inlinees && !in->failed; inlinees--) {
        pg_location site = pg_decode_location(decoder);
        uint32_t name = pg_decoder_name(decoder, pg_cursor_uleb(in));
        read_metadata(decoder, pg_decoder_child(decoder, node, site, name, depth + 1), flags, depth + 1);
    }
}

static void read_section(struct pg_decoder *decoder, const struct pg_profile_section *section)
{
    switch (section->type) {
    case PG_SECTION_SUMMARY: read_kind(decoder, section->flags); break;
    case PG_SECTION_NAMES: read_names(decoder, section->flags); break;
    case PG_SECTION_CONTEXTS: read_contexts(decoder); break;
    case PG_SECTION_PROFILES: pg_decode_functions(decoder); break;
    case PG_SECTION_SYMBOLS: read_symbols(decoder, section->flags); break;
    case PG_SECTION_METADATA:
        decoder->profile->kind.probes |= (section->flags & PG_METADATA_CHECKSUMS) != 0;
        while (pg_cursor_left(&decoder->in))
            read_metadata(decoder, pg_decode_context(decoder), section->flags, 1);
        break;
    default: break; /* the offsets are only an index, and the format lets readers skip what they do not know */
    }
}

/* The claimed size decides how much memory is taken, so a large claim is checked first. */
static void expand(struct pg_decoder *decoder, struct pg_arena *arena)
{
    uint64_t size = pg_cursor_uleb(&decoder->in);
    struct pg_str packed = pg_cursor_take(&decoder->in, pg_cursor_uleb(&decoder->in)), expanded;
    bool believable = size <= PG_TRUSTED_EXPANSION ||
                      (size <= PG_MAX_EXPANDED_SIZE && pg_expanded_size(PG_CODEC_ZLIB, packed, size) == size);
    if (!decoder->in.failed && believable && pg_decompress_whole(PG_CODEC_ZLIB, packed, size, arena, &expanded))
        decoder->in = pg_cursor_at(expanded, 0);
    else
        pg_decoder_fail(decoder, "the compressed data is damaged, or claims more than the limit of 16 GiB");
}

static void read_table(struct pg_decoder *decoder, size_t file_size, struct pg_profile_file *file)
{
    struct pg_cursor *in = &decoder->in;
    uint64_t covered = 0;
    for (uint64_t left = pg_cursor_u64(in); left; left--) {
        struct pg_profile_section section;
        struct pg_str entry = pg_cursor_take(in, sizeof section);
        if (in->failed)
            return;
        memcpy(&section, entry.data, sizeof section);
        pg_vec_push(&file->sections, section);
        if (section.offset > file_size || section.size > file_size - section.offset)
            pg_cursor_fail(in);
        covered += section.size;
        if (covered > file_size)
            pg_decoder_fail(decoder, "sections overlap");
    }
}

/* The flags that the reader understands. A section of an unknown type is skipped, whatever its flags. */
static uint32_t known_flags(uint64_t type)
{
    switch (type) {
    case PG_SECTION_SUMMARY:
        return PG_SUMMARY_PARTIAL | PG_SUMMARY_CONTEXTS | PG_SUMMARY_FLOW_SENSITIVE | PG_SUMMARY_PREINLINED |
               PG_SUMMARY_VTABLES;
    case PG_SECTION_NAMES: return PG_NAMES_MD5 | PG_NAMES_FIXED_LENGTH | PG_NAMES_UNIQUE_SUFFIX | PG_NAMES_EYTZINGER;
    case PG_SECTION_OFFSETS: return PG_OFFSETS_ORDERED | PG_OFFSETS_EYTZINGER;
    case PG_SECTION_METADATA: return PG_METADATA_CHECKSUMS | PG_METADATA_ATTRIBUTES;
    case PG_SECTION_SYMBOLS: return PG_SYMBOLS_MD5;
    case PG_SECTION_CONTEXTS:
    case PG_SECTION_PROFILES: return 0;
    default: return UINT32_MAX;
    }
}

/* A flag may change the layout of its section, which would then be misread. */
static struct pg_error *check_flags(const struct pg_profile_section *section, const char *name)
{
    uint32_t known = known_flags(section->type), own = section->flags & ~known;
    uint32_t common = section->common_flags & ~(uint32_t)(PG_SECTION_COMPRESSED | PG_SECTION_WITHOUT_INLINEES);
    if (known == UINT32_MAX || !(own | common))
        return NULL;
    return pg_error_new(PG_ERROR_UNSUPPORTED,
                        "%s: the %s section has the %sflag 0x%" PRIx32 ", which is not supported\n"
                        "convert it with the llvm-profdata of its own release: merge --sample --text",
                        name, pg_profile_section_name(section->type), own ? "" : "common ", own ? own : common);
}

struct pg_error *pg_decode_extbinary(struct pg_decoder *decoder, const char *name, struct pg_profile_file *file)
{
    struct pg_str bytes = {decoder->in.start, (size_t)(decoder->in.end - decoder->in.start)};
    read_table(decoder, bytes.size, file);
    PG_TRY(pg_decoder_error(decoder, name, "the file"));
    PG_EACH (section, &file->sections)
        PG_TRY(check_flags(section, name));
    PG_EACH (section, &file->sections) {
        if (!section->size)
            continue;
        PG_CLEANUP(pg_arena_deinit) struct pg_arena arena = {0};
        decoder->in = pg_cursor_at((struct pg_str){bytes.data + section->offset, section->size}, 0);
        if (section->common_flags & PG_SECTION_COMPRESSED)
            expand(decoder, &arena);
        read_section(decoder, section);
        if (decoder->in.failed) {
            PG_AUTO_FREE char *part = pg_format("the %s section", pg_profile_section_name(section->type));
            return pg_decoder_error(decoder, name, part);
        }
    }
    return NULL;
}
