/* Each function has a version, feature bits, and one or more parts of code. A part is an address and a list of blocks,
 * whose numbers are all ULEB128. What the features add is read only to get past it. */
#include "binary/block_map.h"

#include "base/cursor.h"
#include "binary/elf/contents.h"

enum { SECTION_TYPE = 0x6fff4c0a, SECTION_TYPE_WITHOUT_VERSIONS = 0x6fff4c08 };
enum { FIRST_VERSION = 2, WITH_WIDE_FEATURES = 5, LAST_VERSION = 5 }; /* clang 19 writes 2, and clang 22 writes 5 */

enum map_feature {
    HAS_ENTRY_COUNT = 1,
    HAS_FREQUENCIES = 2,
    HAS_PROBABILITIES = 4,
    HAS_SEVERAL_PARTS = 8,
    OMITS_BLOCKS = 16,
    HAS_CALL_ENDS = 32,
    HAS_HASHES = 64,
    HAS_POST_LINK_COUNTS = 128,
    KNOWN_FEATURES = 255,
};

enum { BLOCK_IS_LANDING_PAD = 4, BLOCK_CAN_FALL_THROUGH = 8 };

struct map_reader {
    struct pg_block_map *map;
    struct pg_cursor in;
    struct pg_text text;

    /* Of the function at hand. */
    unsigned features;
    bool is_in_text;
};

static uint32_t read_number(struct pg_cursor *in)
{
    uint64_t number = pg_cursor_uleb(in);
    if (number > UINT32_MAX)
        pg_cursor_fail(in);
    return (uint32_t)number;
}

static void read_part(struct map_reader *reader)
{
    struct pg_cursor *in = &reader->in;
    uint64_t end = pg_text_debug_pc(reader->text, pg_cursor_u64(in));
    for (uint32_t left = read_number(in); left && !in->failed && !(reader->features & OMITS_BLOCKS); left--) {
        uint32_t id = read_number(in);
        uint64_t start = end += read_number(in);
        for (uint32_t calls = reader->features & HAS_CALL_ENDS ? read_number(in) : 0; calls && !in->failed; calls--)
            end += read_number(in);
        end += read_number(in);
        uint32_t flags = read_number(in);
        pg_cursor_skip(in, reader->features & HAS_HASHES ? sizeof(uint64_t) : 0);
        reader->is_in_text &= end <= reader->text.size;
        pg_vec_push(&reader->map->blocks, (struct pg_mapped_block){{(uint32_t)start, (uint32_t)end},
                                                                   id,
                                                                   flags & BLOCK_CAN_FALL_THROUGH,
                                                                   flags & BLOCK_IS_LANDING_PAD});
    }
}

static void skip_numbers(struct pg_cursor *in, uint64_t count)
{
    for (; count && !in->failed; count--)
        pg_cursor_uleb(in);
}

static void skip_compilers_counts(struct map_reader *reader, size_t blocks)
{
    struct pg_cursor *in = &reader->in;
    unsigned features = reader->features, post_link = !!(features & HAS_POST_LINK_COUNTS);
    skip_numbers(in, !!(features & HAS_ENTRY_COUNT));
    for (size_t i = 0; i < blocks && features & (HAS_FREQUENCIES | HAS_PROBABILITIES); i++) {
        skip_numbers(in, !!(features & HAS_FREQUENCIES) + post_link);
        if (features & HAS_PROBABILITIES)
            skip_numbers(in, (uint64_t)read_number(in) * (2 + post_link));
    }
}

static void read_function(struct map_reader *reader)
{
    struct pg_block_map *map = reader->map;
    size_t first = map->blocks.count;
    reader->is_in_text = true;
    for (uint32_t parts = reader->features & HAS_SEVERAL_PARTS ? read_number(&reader->in) : 1;
         parts && !reader->in.failed; parts--)
        read_part(reader);
    size_t count = map->blocks.count - first;
    skip_compilers_counts(reader, count);
    if (count && reader->is_in_text && !reader->in.failed)
        pg_vec_push(&map->functions, (struct pg_mapped_function){(uint32_t)first, (uint32_t)count});
    else
        map->blocks.count = first;
}

struct pg_error *pg_block_map_decode(struct pg_block_map *map, struct pg_str bytes, struct pg_text text,
                                     const char *path)
{
    struct map_reader reader = {.map = map, .in = pg_cursor_at(bytes, 0), .text = text};
    for (size_t offset = 0; offset < bytes.size; offset = pg_cursor_offset(&reader.in)) {
        unsigned version = pg_cursor_u8(&reader.in);
        if (version < FIRST_VERSION || version > LAST_VERSION)
            return pg_error_new(PG_ERROR_UNSUPPORTED,
                                "%s: byte %zu of .llvm_bb_addr_map: version %u of the map is not supported, only %d to "
                                "%d\nbuild the binary with clang 19 to 22",
                                path, offset, version, FIRST_VERSION, LAST_VERSION);
        reader.features = version < WITH_WIDE_FEATURES ? pg_cursor_u8(&reader.in) : pg_cursor_u16(&reader.in);
        if (reader.features & ~(unsigned)KNOWN_FEATURES)
            return pg_error_new(PG_ERROR_UNSUPPORTED,
                                "%s: byte %zu of .llvm_bb_addr_map: the features 0x%x are not supported\n"
                                "build the binary with clang 19 to 22",
                                path, offset, reader.features & ~(unsigned)KNOWN_FEATURES);
        read_function(&reader);
        if (reader.in.failed)
            return pg_error_new(PG_ERROR_BAD_INPUT,
                                "%s: the function at byte %zu of .llvm_bb_addr_map is damaged or cut short\n"
                                "copy or build the binary again",
                                path, offset);
    }
    return NULL;
}

static bool is_map(const struct pg_section *section)
{
    return section->bytes.size && (section->type == SECTION_TYPE || pg_str_is(section->name, ".llvm_bb_addr_map"));
}

static struct pg_elf *file_with_map(const struct pg_binary *binary)
{
    struct pg_elf *files[] = {binary->elf, binary->debug_elf};
    for (size_t i = 0; i < PG_LENGTH(files) && files[i]; i++)
        PG_EACH (section, &files[i]->sections)
            if (is_map(section))
                return files[i];
    return NULL;
}

bool pg_has_block_map(const struct pg_binary *binary)
{
    return file_with_map(binary);
}

struct pg_error *pg_block_map_check(const struct pg_binary *binary)
{
    if (!pg_has_block_map(binary))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: has no map of its basic blocks, which Propeller needs\nbuild it with clang's "
                            "-fbasic-block-address-map, and with LTO link it with -Wl,--lto-basic-block-address-map",
                            binary->elf->path);
    if (!binary->symbols.complete)
        return pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_DEBUG_BINARY,
                               "%s: has no symbol table, and Propeller needs the names of the functions\n"
                               "pass the binary as it was before it was stripped",
                               binary->elf->path);
    return NULL;
}

struct pg_error *pg_block_map_load(struct pg_block_map *map, const struct pg_binary *binary)
{
    PG_TRY(pg_block_map_check(binary));
    struct pg_elf *elf = file_with_map(binary);
    PG_EACH (section, &elf->sections) {
        struct pg_str bytes;
        if (!is_map(section))
            continue;
        /* Such a clang could not read the clusters either, and a newer one numbers the blocks differently. */
        if (section->type == SECTION_TYPE_WITHOUT_VERSIONS)
            return pg_error_new(
                PG_ERROR_UNSUPPORTED,
                "%s: .llvm_bb_addr_map is in the format of clang 14 and earlier, which has no block ids\n"
                "build the binary, and all that is linked into it with a map, with clang 19 to 22",
                elf->path);
        PG_TRY(pg_section_contents(elf, section, &bytes));
        PG_TRY(pg_block_map_decode(map, bytes, binary->text, elf->path));
    }
    return NULL;
}

void pg_block_map_deinit(struct pg_block_map *map)
{
    free(map->blocks.items);
    free(map->functions.items);
}
