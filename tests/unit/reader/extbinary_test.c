#include <zlib.h>

#include "examples.h"

enum { MAIN, FOO };
enum { SUMMARY = 1, NAMES = 2, SYMBOLS = 3, METADATA = 5, CONTEXTS = 6, PROFILES = 32 };
enum { MAX_SECTIONS = 6, HEADER_SIZE = 18, TABLE_ENTRY_SIZE = 32 };

struct example {
    struct {
        uint64_t type, flags;
        pg_buffer bytes;
    } items[MAX_SECTIONS];
    size_t count;
};

static pg_buffer *add_section(struct example *example, uint64_t type, uint64_t flags)
{
    example->items[example->count].type = type;
    example->items[example->count].flags = flags << 32;
    return &example->items[example->count++].bytes;
}

static void compress_section(pg_buffer *bytes)
{
    Bytef packed[256];
    uLongf size = sizeof packed;
    uint64_t expanded_size = bytes->count;
    assert_int_equal(compress(packed, &size, (const Bytef *)bytes->items, bytes->count), Z_OK);
    bytes->count = 0;
    PUT_ULEBS(bytes, expanded_size, size);
    pg_vec_append(bytes, packed, size);
}

/* Releases the sections. */
static pg_buffer assemble(struct example *example, bool compressed)
{
    pg_buffer file = {0};
    PUT_ULEBS(&file, 0x5350524f46343204, 103);
    pg_buffer_u64(&file, example->count);
    uint64_t offset = HEADER_SIZE + TABLE_ENTRY_SIZE * example->count;
    PG_EACH (section, example) {
        if (compressed)
            compress_section(&section->bytes);
        PUT_NUMBERS(pg_buffer_u64, &file, section->type, section->flags | compressed, offset, section->bytes.count);
        offset += section->bytes.count;
    }
    PG_EACH (section, example) {
        pg_buffer_put(&file, pg_buffer_str(&section->bytes));
        free(section->bytes.items);
    }
    return file;
}

static pg_buffer with_contexts(bool compressed)
{
    struct example example = {0};
    PUT_ULEBS(add_section(&example, SUMMARY, /* contexts, flow-sensitive and pre-inlined */ 2 | 4 | 16), 0);
    pg_buffer *names = add_section(&example, NAMES, 0);
    PUT_STRINGS(names, "\2main\0foo");
    PUT_ULEBS(add_section(&example, CONTEXTS, 0), 2, /* frames */ 1, MAIN, 0, 0, /* frames */ 2, MAIN, 3, 1, FOO, 0, 0);
    pg_buffer *profiles = add_section(&example, PROFILES, 0);
    PUT_ULEBS(profiles, /* head */ 4, /* context */ 1, /* total */ 9, /* lines */ 1, 2, 0, 9, 0, /* inlinees */ 0);
    PUT_ULEBS(profiles, /* head */ 1, /* context */ 0, /* total */ 4, /* lines */ 1, 3, 1, 4, 1, FOO, 4, 0);
    pg_buffer *symbols = add_section(&example, SYMBOLS, 0);
    PUT_STRINGS(symbols, "cold");
    PUT_ULEBS(add_section(&example, METADATA, /* checksums and attributes */ 3), 0, 77, 0, 1, 88, 2);
    return assemble(&example, compressed);
}

TEST(full_contexts_with_metadata_and_symbols)
{
    for (int compressed = 0; compressed < 2; compressed++) {
        PG_AUTO_FREE pg_buffer file = with_contexts(compressed);
        PG_AUTO_PROFILE struct pg_profile profile = {0};
        decode_into(&profile, &file);
        struct pg_profile_kind kind = profile.kind;
        assert_true(kind.contexts && kind.probes && kind.preinlined && kind.flow_sensitive);
        assert_node(&profile, "main", "4 1, 3.1: 4 foo:4");
        assert_node(&profile, "main:3.1 @ foo", "9 4, 2: 9");
        assert_int_equal(node_at(&profile, "main")->checksum, 77);
        assert_int_equal(node_at(&profile, "main:3.1 @ foo")->checksum, 88);
        assert_int_equal(node_at(&profile, "main:3.1 @ foo")->attributes, PG_SHOULD_BE_INLINED);
        assert_int_equal(profile.symbols.count, 1);
        assert_text(pg_names_text(&profile.names, profile.symbols.items[0]), "cold");
        assert_cuts_are_refused(&file, 9);
    }
}

TEST(md5_names_and_the_metadata_of_inlinees)
{
    struct example example = {0};
    pg_buffer *names = add_section(&example, NAMES, /* MD5s of 8 bytes each */ 3);
    pg_buffer_uleb(names, 2);
    PUT_NUMBERS(pg_buffer_u64, names, 5, UINT64_MAX);
    PUT_ULEBS(add_section(&example, /* a type of the future */ 99, 1), 1, 2, 3);
    PUT_ULEBS(add_section(&example, PROFILES, 0), 1, MAIN, 8, 0, /* inlinees */ 1, 6, 0, FOO, 8, 0, 0);
    PUT_ULEBS(add_section(&example, METADATA, /* checksums */ 1), MAIN, 77, /* inlinees */ 1, 6, 0, FOO, 88, 0);
    PG_AUTO_FREE pg_buffer file = assemble(&example, false);
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    decode_into(&profile, &file);
    assert_true(profile.kind.probes && !profile.kind.contexts);
    const struct pg_node *caller = profile.root.children.items[0].node, *inlinee = caller->children.items[0].node;
    assert_true(profile.names.all.items[caller->name].hashed);
    assert_int_equal(profile.names.all.items[caller->name].guid, 5);
    assert_int_equal(profile.names.all.items[inlinee->name].guid, UINT64_MAX);
    assert_int_equal(caller->checksum, 77);
    assert_int_equal(inlinee->checksum, 88);
    assert_int_equal(inlinee->site, pg_location_of(6, 0));
}

TEST(damaged_compressed_data_is_refused)
{
    PG_AUTO_FREE pg_buffer file = with_contexts(true);
    pg_vec_last(&file) ^= 1;
    assert_refused(pg_buffer_str(&file), "the metadata section: the compressed data is damaged");
}

TEST_MAIN(cmocka_unit_test(full_contexts_with_metadata_and_symbols),
          cmocka_unit_test(md5_names_and_the_metadata_of_inlinees),
          cmocka_unit_test(damaged_compressed_data_is_refused))
