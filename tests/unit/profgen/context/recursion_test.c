/* Folding recursion, against examples and a plain model. */
#include "profgen/context/recursion.h"
#include "test.h"

TEST(contexts_shorten)
{
    static const struct {
        const char *in, *want;
        struct pg_context_limits limits;
    } cases[] = {
        {"", "", {-1, -1}},
        {"aaaab", "ab", {-1, -1}},
        {"xabcabcabcy", "xabcy", {-1, -1}},
        {"abbabb", "ab", {-1, -1}},
        {"abcabd", "abcabd", {-1, -1}},
        {"aabcbc", "abcbc", {1, -1}},
        {"xaababy", "xaby", {-1, -1}},
        {"aab", "aab", {0, -1}},
        {"abccc", "bc", {-1, 2}},
    };
    for (size_t i = 0; i < PG_LENGTH(cases); i++) {
        PG_AUTO_FREE pg_u32s frames = {0};
        char got[16] = {0};
        for (const char *at = cases[i].in; *at; at++)
            pg_vec_push(&frames, (uint32_t)*at);
        pg_context_shorten(&frames, cases[i].limits);
        for (size_t at = 0; at < frames.count; at++)
            got[at] = (char)frames.items[at];
        assert_string_equal(got, cases[i].want);
    }
}

/* For each length in turn, goes from left to right and deletes every second copy. */
static void fold_plainly(pg_u32s *frames)
{
    for (size_t length = 1; length <= frames->count / 2; length++) {
        for (size_t at = 0; at + 2 * length <= frames->count;) {
            uint32_t *first = frames->items + at, *second = first + length;
            if (memcmp(first, second, length * sizeof *first) != 0) {
                at++;
                continue;
            }
            frames->count -= length;
            memmove(first, second, (frames->count - at) * sizeof *first);
        }
    }
}

TEST(random_recursion_folds_as_the_model_does)
{
    uint64_t seed = 1;
    for (uint32_t round = 0; round < 5000; round++) {
        PG_AUTO_FREE pg_u32s got = {0};
        PG_AUTO_FREE pg_u32s want = {0};
        while (got.count < round % 60) {
            uint32_t period = 1 + random_below(&seed, 9), frame = random_below(&seed, 3 + round % 5);
            for (uint32_t copies = random_below(&seed, 12); copies && period <= got.count; copies--) {
                uint32_t repeated = got.items[got.count - period];
                pg_vec_push(&got, repeated);
            }
            pg_vec_push(&got, frame);
        }
        pg_vec_append(&want, got.items, got.count);
        fold_plainly(&want);
        pg_context_shorten(&got, (struct pg_context_limits){-1, -1});
        assert_int_equal(got.count, want.count);
        for (size_t i = 0; i < want.count; i++)
            assert_int_equal(got.items[i], want.items[i]);
    }
}

TEST(no_context_is_deeper_than_the_limit)
{
    PG_AUTO_FREE pg_u32s frames = {0};
    for (uint32_t frame = 0; frame < 2 * PG_MAX_DEPTH; frame++)
        pg_vec_push(&frames, frame);
    pg_context_shorten(&frames, (struct pg_context_limits){-1, -1});
    assert_int_equal(frames.count, PG_MAX_DEPTH - 1);
    assert_int_equal(frames.items[0], PG_MAX_DEPTH + 1);
}

TEST_MAIN(cmocka_unit_test(contexts_shorten), cmocka_unit_test(random_recursion_folds_as_the_model_does),
          cmocka_unit_test(no_context_is_deeper_than_the_limit))
