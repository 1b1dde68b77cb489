/* Whatever a writer accepts reads back as the same profile, however awkward its names. */
#include "profile/encoding.h"
#include "profile/outline.h"
#include "reader/reader.h"
#include "test.h"
#include "writer/writer.h"

enum { ROUNDS = 6000 };

/* What the text format gives a meaning to, and the first bytes of other kinds of file. */
static const char *const pieces[] = {
    "f",
    "g",
    " ",
    " ",
    "\t",
    "\r",
    "\n",
    ":",
    ":",
    ":7",
    "7",
    "0",
    ".",
    " @ ",
    "@",
    "[",
    "]",
    "#",
    "!",
    "vtables ",
    "adcg",
    "12345678901",
    "\xef\xbb\xbf",
    "\xff",
    "\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53",
};

static uint32_t random_name(struct pg_profile *profile, uint64_t *seed)
{
    PG_AUTO_FREE pg_buffer name = {0};
    pg_vec_reserve(&name, 1);
    if (random_below(seed, 3))
        pg_buffer_printf(&name, "plain%u", random_below(seed, 3));
    else
        for (uint32_t left = random_below(seed, 5); left; left--)
            pg_buffer_text(&name, pieces[random_below(seed, PG_LENGTH(pieces))]);
    return pg_names_intern(&profile->names, pg_buffer_str(&name));
}

/* Makes one chain of up to three frames, each with a line that calls two targets. */
static void make_profile(struct pg_profile *profile, uint64_t *seed)
{
    struct pg_node *node = &profile->root;
    profile->kind.contexts = random_below(seed, 2);
    for (uint32_t left = 1 + random_below(seed, 3); left; left--) {
        node = pg_node_child(profile, node, pg_location_of(left, random_below(seed, 2)), random_name(profile, seed));
        node->has_samples = true;
        node->total = 1 + random_below(seed, 100);
        *pg_node_line(profile, node, pg_location_of(9, 0)) = node->total;
        for (uint64_t count = 1; count <= 2; count++)
            *pg_node_call(profile, node, pg_location_of(9, 0), random_name(profile, seed)) = count;
    }
}

/* Hashing tells an MD5 from a name of the same digits, and this format holds any name. */
static void encode_hashed(struct pg_profile *profile, pg_buffer *out)
{
    assert_ok(pg_profile_encode(profile, &(struct pg_write_options){.format = PG_FORMAT_EXTBINARY, .md5 = true}, out));
}

/* Returns whether the format took the profile. */
static bool round_trip(struct pg_profile *profile, enum pg_format format)
{
    PG_AUTO_FREE pg_buffer file = {0}, expected = {0}, got = {0};
    struct pg_error *refusal = pg_profile_encode(profile, &(struct pg_write_options){.format = format}, &file);
    if (refusal) {
        assert_fails(refusal, "instead");
        return false;
    }
    PG_AUTO_PROFILE struct pg_profile copy = {0};
    assert_ok(pg_profile_decode(&copy, pg_buffer_str(&file), "copy", NULL));
    encode_hashed(profile, &expected);
    encode_hashed(&copy, &got);
    if (!pg_str_equal(pg_buffer_str(&expected), pg_buffer_str(&got)))
        fail_msg("format %d misreads:\n%.*s", format, PG_STR_ARGS(pg_buffer_str(&file)));
    return true;
}

TEST(awkward_names_are_refused_or_read_back)
{
    const enum pg_format formats[] = {PG_FORMAT_TEXT, PG_FORMAT_BINARY, PG_FORMAT_EXTBINARY};
    for (size_t i = 0; i < PG_LENGTH(formats); i++) {
        unsigned accepted = 0;
        for (uint64_t round = 0; round < ROUNDS; round++) {
            PG_AUTO_PROFILE struct pg_profile profile = {0};
            make_profile(&profile, &(uint64_t){round});
            accepted += round_trip(&profile, formats[i]);
        }
        assert_in_range(accepted, ROUNDS / 3, ROUNDS - 1);
    }
}

TEST_MAIN(cmocka_unit_test(awkward_names_are_refused_or_read_back))
