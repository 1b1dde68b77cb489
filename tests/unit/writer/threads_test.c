/* The writers give the same bytes at any number of threads. */
#include <zlib.h>

#include "../profile/random_tree.h"
#include "writer/compress.h"
#include "writer/slices.h"
#include "writer/writer.h"

static const unsigned thread_counts[] = {2, 7};

static void assert_same_bytes(struct pg_profile *profile, struct pg_write_options options)
{
    PG_AUTO_FREE pg_buffer want = {0};
    assert_ok(pg_profile_encode(profile, &options, &want));
    for (size_t i = 0; i < PG_LENGTH(thread_counts); i++) {
        PG_AUTO_FREE pg_buffer got = {0};
        options.threads = thread_counts[i];
        assert_ok(pg_profile_encode(profile, &options, &got));
        assert_true(pg_str_equal(pg_buffer_str(&got), pg_buffer_str(&want)));
    }
}

TEST(every_format)
{
    for (unsigned contexts = 0; contexts < 2; contexts++) {
        PG_AUTO_PROFILE struct pg_profile profile = {0};
        make_random_tree(&profile, contexts, 12000, contexts);
        assert_same_bytes(&profile, (struct pg_write_options){.format = PG_FORMAT_TEXT});
        assert_same_bytes(&profile, (struct pg_write_options){.format = PG_FORMAT_EXTBINARY, .md5 = true});
        assert_same_bytes(&profile, (struct pg_write_options){.format = PG_FORMAT_EXTBINARY, .compress = true});
        if (contexts)
            continue;
        profile.kind.probes = false;
        assert_same_bytes(&profile, (struct pg_write_options){.format = PG_FORMAT_BINARY});
        assert_same_bytes(&profile, (struct pg_write_options){.format = PG_FORMAT_GCC, .gcov_version = 3});
    }
}

/* Every third item has no bytes. */
static void put_numbers(const void *context, size_t first, size_t end, pg_buffer *out)
{
    (void)context;
    for (size_t i = first; i < end; i++)
        if (i % 3)
            pg_buffer_uleb(out, i);
}

TEST(slices_keep_their_order_across_batches_and_stop_past_the_limit)
{
    enum { COUNT = 50001 };
    PG_AUTO_FREE pg_buffer want = {0};
    put_numbers(NULL, 0, COUNT, &want);
    for (unsigned threads = 1; threads <= 3; threads++) {
        PG_AUTO_FREE pg_buffer got = {0}, cut = {0};
        pg_encode_slices((struct pg_slices){COUNT, threads, put_numbers, NULL}, threads, want.count, &got);
        assert_true(pg_str_equal(pg_buffer_str(&got), pg_buffer_str(&want)));
        pg_encode_slices((struct pg_slices){COUNT, threads, put_numbers, NULL}, threads, 1000, &cut);
        assert_in_range(cut.count, 1001, want.count / 2);
    }
}

/* The sizes lie around those of one and of two chunks. With 256 different bytes, the data cannot be compressed. */
TEST(zlib_expands_what_was_compressed_in_chunks)
{
    const size_t sizes[] = {1, 65535, 65536, 65537, 131072, 200000};
    for (uint64_t round = 0; round < 2 * PG_LENGTH(sizes); round++) {
        uint64_t seed = round;
        PG_AUTO_FREE pg_buffer plain = {0};
        while (plain.count < sizes[round / 2])
            pg_vec_push(&plain, (char)random_below(&seed, round % 2 ? 256 : 20));
        pg_buffer buffers[2] = {0};
        pg_buffer_put(&buffers[1], pg_buffer_str(&plain));
        pg_compress_buffers(buffers, 2, 3);
        PG_AUTO_FREE pg_buffer packed = buffers[1];
        assert_int_equal(buffers[0].count, 0);

        uLongf size = compressBound(plain.count);
        PG_AUTO_FREE Bytef *scratch = pg_alloc(size, 1);
        assert_int_equal(compress(scratch, &size, (const Bytef *)plain.items, plain.count), Z_OK);
        assert_in_range(packed.count, 1, size + size / 100);
        if (plain.count <= 65536)
            assert_true(pg_str_equal(pg_buffer_str(&packed), (struct pg_str){(const char *)scratch, size}));
        size = plain.count;
        assert_int_equal(uncompress(scratch, &size, (const Bytef *)packed.items, packed.count), Z_OK);
        assert_true(pg_str_equal(pg_buffer_str(&plain), (struct pg_str){(const char *)scratch, size}));
    }
}

TEST_MAIN(cmocka_unit_test(every_format),
          cmocka_unit_test(slices_keep_their_order_across_batches_and_stop_past_the_limit),
          cmocka_unit_test(zlib_expands_what_was_compressed_in_chunks))
