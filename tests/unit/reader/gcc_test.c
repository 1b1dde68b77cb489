#include "examples.h"

enum { MAIN = 1, FOO };

static void put_word(pg_buffer *out, uint64_t value)
{
    pg_vec_append(out, &value, sizeof(uint32_t));
}

#define PUT_WORDS(out, ...) PUT_NUMBERS(put_word, out, __VA_ARGS__)

static void put_string(pg_buffer *out, uint32_t version, const char *text)
{
    size_t words = strlen(text) / 4 + 1, size = version == 1 ? 4 * words : strlen(text) + 1;
    put_word(out, version == 1 ? words : size);
    size_t end = out->count + size;
    pg_buffer_text(out, text);
    pg_vec_extend(out, end);
}

static void put_names(pg_buffer *file, uint32_t version)
{
    PUT_WORDS(file, 0xaa000000, 0);
    if (version == 3) {
        put_word(file, 1);
        put_string(file, version, "src/a.c");
    }
    const char *const names[] = {"", "main", "foo"};
    put_word(file, PG_LENGTH(names));
    for (size_t i = 0; i < PG_LENGTH(names); i++) {
        put_string(file, version, names[i]);
        if (version == 3)
            put_word(file, i == MAIN ? 0 : UINT32_MAX);
    }
}

/* A count is two words, the low one first. */
static pg_buffer example(uint32_t version, uint64_t high_word_of_head)
{
    pg_buffer file = {0};
    PUT_WORDS(&file, 0x67636461, version, 0);
    if (version == 3) {
        put_word(&file, 0xa8000000);
        PUT_NUMBERS(pg_buffer_u64, &file, 0, 0, 0, 0, 0, /* cutoffs */ 1);
        PUT_WORDS(&file, 990000, 0, 0, 0, 0);
    }
    put_names(&file, version);
    PUT_WORDS(&file, 0xac000000, 0, /* functions */ 1, /* head */ 2, high_word_of_head);
    if (version == 3)
        pg_buffer_u64(&file, /* the time of its first sample */ 12345);
    PUT_WORDS(&file, MAIN, /* lines */ 1, /* inlinees */ 1);
    PUT_WORDS(&file, 3 << 16 | 1, /* calls */ 1, /* count */ 10, 0, /* kind */ 7, FOO, 0, /* count */ 6, 0);
    PUT_WORDS(&file, 4 << 16, FOO, /* lines */ 1, /* inlinees */ 0, 1 << 16, /* calls */ 0, /* count */ 5, 0);
    PUT_WORDS(&file, 0xae000000, 0, 0);
    return file;
}

TEST(each_version_gives_the_same_counts_and_totals_are_summed)
{
    for (uint32_t version = 1; version <= 3; version++) {
        PG_AUTO_FREE pg_buffer file = example(version, 0);
        PG_AUTO_PROFILE struct pg_profile profile = {0};
        decode_into(&profile, &file);
        assert_int_equal(profile.gcc.version, version);
        assert_node(&profile, "main", "15 2, 3.1: 10 foo:6");
        assert_node(&profile, "main:4 @ foo", "5 0, 1: 5");
        uint32_t name = node_at(&profile, "main")->name;
        assert_text(pg_gcc_file(&profile.gcc, name), version == 3 ? "a.c" : "");
        assert_int_equal(pg_gcc_function(&profile.gcc, name).first_time, version == 3 ? 12345 : 0);
        assert_cuts_are_refused(&file, 8);
    }
}

TEST(what_gcc_could_not_read_is_refused)
{
    PG_AUTO_FREE pg_buffer negative = example(2, UINT32_MAX), newer = example(4, 0);
    assert_refused(pg_buffer_str(&negative), "a count is negative");
    assert_refused(pg_buffer_str(&newer), "versions 1 to 3");
}

TEST_MAIN(cmocka_unit_test(each_version_gives_the_same_counts_and_totals_are_summed),
          cmocka_unit_test(what_gcc_could_not_read_is_refused))
