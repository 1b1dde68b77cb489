#include "store/file.h"

#include "test.h"

enum { WRITERS = 3, NUMBERS = 40 };

static void add_interval(pg_interval_set *set, uint32_t index)
{
    struct pg_interval_run run = {index / NUMBERS, index % NUMBERS, 1};
    pg_interval_set_add(set, &(pg_interval_set){&run, 1, 1});
}

TEST(sets_of_intervals_agree_with_sets_of_flags)
{
    for (uint64_t round = 0, seed = 1; round < 200; round++) {
        PG_AUTO_FREE pg_interval_set first = {0};
        PG_AUTO_FREE pg_interval_set second = {0};
        bool flags[2][WRITERS * NUMBERS] = {0};
        for (uint64_t i = 0; i < 4 * round; i++) {
            uint32_t index = random_below(&seed, WRITERS * NUMBERS);
            if (!flags[i % 2][index])
                add_interval(i % 2 ? &second : &first, index);
            flags[i % 2][index] = true;
        }
        uint64_t size = 0, shared = 0, runs = 0;
        for (size_t index = 0; index < PG_LENGTH(flags[0]); index++) {
            size += flags[0][index];
            shared += flags[0][index] && flags[1][index];
            runs += flags[0][index] && (index % NUMBERS == 0 || !flags[0][index - 1]);
        }
        assert_int_equal(pg_interval_set_size(&first), size);
        assert_int_equal(first.count, runs);
        assert_int_equal(pg_interval_sets_overlap(&first, &second), shared);
        assert_int_equal(pg_interval_sets_overlap(&second, &first), shared);
    }
}

static uint32_t random_offset(uint64_t *seed)
{
    return random_below(seed, 4) ? (uint32_t)random_next(seed) >> random_below(seed, 32) : ~random_below(seed, 2);
}

static void encode_random(uint64_t *seed, struct pg_store_counts *counts, pg_buffer *out)
{
    uint64_t unit = 1 + random_below(seed, 1000);
    for (size_t i = 0; i < 30; i++) {
        struct pg_tally_key key;
        key.from = random_offset(seed);
        key.to = random_offset(seed);
        key.end = random_offset(seed);
        pg_tally_add(&counts->lists[i % PG_STORED_LISTS], key, unit * (random_next(seed) >> 16));
    }
    struct pg_store_header header = {.build = "build-ab",
                                     .host = "web1",
                                     .start = 5,
                                     .end = 65,
                                     .periods = {3, 3 * unit, unit},
                                     .paths = {(char *[]){"/a", "/b"}, 2, 2},
                                     .intervals = {&(struct pg_interval_run){UINT64_MAX, 7, 2}, 1, 1}};
    pg_store_file_encode(&header, counts, out);
}

static struct pg_error *decode(struct pg_str bytes, struct pg_store_body *ret)
{
    PG_CLEANUP(pg_store_header_deinit) struct pg_store_header header = {0};
    PG_TRY(pg_store_header_decode(bytes, "the file", &header));
    return pg_store_body_decode(bytes, &header, "the file", ret);
}

TEST(any_counts_come_back)
{
    PG_CLEANUP(pg_store_body_deinit) struct pg_store_body body = {0};
    for (uint64_t round = 0, seed = 2; round < 100; round++) {
        PG_CLEANUP(pg_store_counts_deinit) struct pg_store_counts counts = {0};
        PG_AUTO_FREE pg_buffer bytes = {0};
        encode_random(&seed, &counts, &bytes);
        assert_ok(decode(pg_buffer_str(&bytes), &body));
        for (size_t list = 0; list < PG_STORED_LISTS; list++) {
            assert_int_equal(body.lists[list].count, counts.lists[list].all.count);
            const struct pg_tallied *want = counts.lists[list].all.items;
            PG_EACH (got, &body.lists[list]) {
                assert_memory_equal(&got->key, &want->key, sizeof got->key);
                assert_int_equal(got->count, want++->count);
            }
        }
    }
}

TEST(every_flipped_bit_and_every_cut_is_noticed)
{
    PG_CLEANUP(pg_store_body_deinit) struct pg_store_body body = {0};
    PG_CLEANUP(pg_store_counts_deinit) struct pg_store_counts counts = {0};
    PG_AUTO_FREE pg_buffer bytes = {0};
    encode_random(&(uint64_t){3}, &counts, &bytes);
    for (size_t at = 0; at < bytes.count; at++) {
        assert_fails(decode((struct pg_str){bytes.items, at}, &body), "cut short");
        char original = bytes.items[at];
        for (int bit = 0; bit < 8; bit++) {
            bytes.items[at] = (char)(original ^ 1 << bit);
            assert_fails(decode(pg_buffer_str(&bytes), &body), "left out");
        }
        bytes.items[at] = original;
    }
}

TEST_MAIN(cmocka_unit_test(sets_of_intervals_agree_with_sets_of_flags), cmocka_unit_test(any_counts_come_back),
          cmocka_unit_test(every_flipped_bit_and_every_cut_is_noticed))
