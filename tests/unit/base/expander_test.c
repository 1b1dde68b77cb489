#include "base/expander.h"

#include <zlib.h>
#include <zstd.h>

#include "base/inflate/pieces.h"
#include "base/threads.h"
#include "test.h"

/* Literals of uneven frequency, among matches of all lengths and distances. */
static void make_text(pg_buffer *out, size_t size, uint64_t *seed)
{
    while (out->count < size) {
        for (uint32_t count = random_below(seed, 6); count; count--)
            pg_vec_push(out, (char)random_below(seed, 2U << random_below(seed, 8)));
        size_t distance = 1 + random_below(seed, 2U << random_below(seed, 15));
        uint32_t length = random_below(seed, random_below(seed, 30) ? 12 : 600);
        for (; length && distance <= out->count; length--) {
            char copied = out->items[out->count - distance];
            pg_vec_push(out, copied);
        }
    }
}

struct packing {
    int level, memory, strategy;
    size_t flush_size; /* an empty block follows each so many bytes; 0 for none */
};

/* A small `memory` gives short blocks. */
static const struct packing usual = {6, 3, Z_DEFAULT_STRATEGY, 0};

static void pack(struct pg_str text, struct packing packing, pg_buffer *out)
{
    z_stream stream = {0};
    assert_int_equal(deflateInit2(&stream, packing.level, Z_DEFLATED, MAX_WBITS, packing.memory, packing.strategy),
                     Z_OK);
    pg_vec_reserve(out, 2 * text.size + 100);
    stream.next_out = (Bytef *)out->items;
    stream.avail_out = (uInt)out->capacity;
    stream.next_in = (Bytef *)text.data;
    do {
        size_t left = text.size - stream.total_in;
        stream.avail_in = (uInt)(packing.flush_size ? PG_MIN(left, packing.flush_size) : left);
    } while (deflate(&stream, stream.total_in + stream.avail_in < text.size ? Z_SYNC_FLUSH : Z_FINISH) == Z_OK);
    out->count = stream.total_out;
    assert_int_equal(deflateEnd(&stream), Z_OK);
}

static void pack_with_zstd(struct pg_str text, pg_buffer *out)
{
    pg_vec_reserve(out, out->count + ZSTD_compressBound(text.size));
    out->count += ZSTD_compress(out->items + out->count, out->capacity - out->count, text.data, text.size, 1);
}

struct expansion {
    struct pg_expander *expander;
    struct pg_error *damage;
    char *stream, *out; /* of their exact sizes, for AddressSanitizer */
    size_t goal;
};

static void expansion_deinit(struct expansion *expansion)
{
    pg_expander_destroy(expansion->expander);
    pg_error_destroy(expansion->damage);
    free(expansion->stream);
    free(expansion->out);
}

static void expansion_init(struct expansion *expansion, enum pg_codec codec, struct pg_str stream, size_t size,
                           size_t piece_size)
{
    expansion->damage = pg_error_new(PG_ERROR_BAD_INPUT, "it is damaged");
    expansion->stream = memcpy(pg_alloc(stream.size, 1), stream.data, stream.size);
    expansion->out = pg_alloc(size, 1);
    expansion->expander = pg_expander_create(codec, (struct pg_str){expansion->stream, stream.size},
                                             (struct pg_room){expansion->out, size}, piece_size, expansion->damage);
}

static struct pg_error *help(void *context, size_t index)
{
    (void)index;
    const struct expansion *expansion = context;
    return pg_expander_reach(expansion->expander, expansion->goal);
}

static struct pg_error *reach(struct expansion *expansion, size_t size, unsigned threads)
{
    expansion->goal = size;
    return pg_parallel(threads, threads, help, expansion);
}

/* Whether the stream is accepted, which it may only be if it gives the text. */
static bool expands_to(enum pg_codec codec, const pg_buffer *stream, struct pg_str text, size_t piece_size,
                       unsigned threads)
{
    PG_CLEANUP(expansion_deinit) struct expansion expansion = {0};
    expansion_init(&expansion, codec, pg_buffer_str(stream), text.size, piece_size);
    struct pg_error *error = reach(&expansion, SIZE_MAX, threads);
    if (error) {
        assert_fails(error, "it is damaged");
        return false;
    }
    assert_int_equal(pg_expander_ready(expansion.expander), text.size);
    assert_memory_equal(expansion.out, text.data, text.size);
    return true;
}

TEST(every_kind_of_stream_gives_its_text)
{
    static const int strategies[] = {
        Z_DEFAULT_STRATEGY, Z_DEFAULT_STRATEGY, Z_FILTERED, Z_HUFFMAN_ONLY, Z_RLE, Z_FIXED};
    for (uint64_t round = 0; round < 48; round++) {
        uint64_t seed = round;
        PG_AUTO_FREE pg_buffer text = {0}, stream = {0};
        make_text(&text, 1 + random_below(&seed, round % 8 ? 300000 : 300), &seed);
        struct packing packing = {(int)random_below(&seed, 8), 1 + (int)random_below(&seed, 7),
                                  strategies[round % PG_LENGTH(strategies)],
                                  round % 5 ? 0 : 1000 + random_below(&seed, 20000)};
        pack(pg_buffer_str(&text), packing, &stream);
        assert_true(expands_to(PG_CODEC_ZLIB, &stream, pg_buffer_str(&text), (size_t)1024 << random_below(&seed, 5),
                               1 + round % 4));
    }
}

TEST(each_piece_starts_where_the_one_before_it_ends)
{
    for (size_t flush_size = 0; flush_size <= 30000; flush_size += 30000) {
        uint64_t seed = 1;
        PG_AUTO_FREE pg_buffer text = {0}, stream = {0};
        make_text(&text, 600000, &seed);
        pack(pg_buffer_str(&text), (struct packing){6, 5, Z_DEFAULT_STRATEGY, flush_size}, &stream);
        PG_AUTO_FREE struct pg_inflate_pieces *found = pg_alloc(1, sizeof *found);
        pg_inflate_pieces_decode(pg_buffer_str(&stream), 0, 16384, found);
        for (size_t i = 0; i < PG_LANES; i++) {
            assert_int_equal(found->pieces[i].start, i ? found->pieces[i - 1].end : 16);
            assert_true(found->pieces[i].end >= 8 * (i + 1) * 16384 && found->pieces[i].step_count > 1000);
        }
    }
}

/* Stored blocks hold another stream byte for byte, so the search finds that one's blocks. */
TEST(blocks_that_are_only_data_are_not_replayed)
{
    uint64_t seed = 2;
    PG_AUTO_FREE pg_buffer text = {0}, inner = {0}, outer = {0};
    make_text(&text, 600000, &seed);
    pack(pg_buffer_str(&text), usual, &inner);
    pack(pg_buffer_str(&inner), (struct packing){0, 8, Z_DEFAULT_STRATEGY, 0}, &outer);
    assert_true(expands_to(PG_CODEC_ZLIB, &outer, pg_buffer_str(&inner), 4096, 2));
}

TEST(it_stops_soon_after_what_is_asked_for)
{
    uint64_t seed = 3;
    PG_AUTO_FREE pg_buffer text = {0}, zlib = {0}, zstd = {0};
    make_text(&text, 1000000, &seed);
    pack(pg_buffer_str(&text), usual, &zlib);
    pack_with_zstd((struct pg_str){text.items, 300000}, &zstd);
    pack_with_zstd(pg_str_from(pg_buffer_str(&text), 300000), &zstd);
    for (enum pg_codec codec = PG_CODEC_ZLIB; codec <= PG_CODEC_ZSTD; codec++) {
        PG_CLEANUP(expansion_deinit) struct expansion expansion = {0};
        expansion_init(&expansion, codec, pg_buffer_str(codec == PG_CODEC_ZLIB ? &zlib : &zstd), text.count, 4096);
        for (size_t size = 1; size < text.count; size += 170000) {
            assert_ok(reach(&expansion, size, 3));
            assert_in_range(pg_expander_ready(expansion.expander), size, size + 150000);
            assert_memory_equal(expansion.out, text.items, size);
        }
        assert_ok(reach(&expansion, text.count, 3));
        assert_memory_equal(expansion.out, text.items, text.count);
    }
}

TEST(a_stream_of_another_size_or_with_damage_is_refused)
{
    uint64_t seed = 4;
    PG_AUTO_FREE pg_buffer text = {0}, zlib = {0}, zstd = {0};
    make_text(&text, 150000, &seed);
    struct pg_str claimed = {text.items, text.count - 1000};
    pack(claimed, usual, &zlib);
    pack_with_zstd(claimed, &zstd);
    for (enum pg_codec codec = PG_CODEC_ZLIB; codec <= PG_CODEC_ZSTD; codec++) {
        pg_buffer *stream = codec == PG_CODEC_ZLIB ? &zlib : &zstd;
        static const int errors[] = {-100000, -1, 0, 1, 1000};
        for (size_t i = 0; i < PG_LENGTH(errors); i++)
            assert_int_equal(
                expands_to(codec, stream, (struct pg_str){text.items, claimed.size + (size_t)errors[i]}, 2048, 2),
                !errors[i]);
        static const size_t kept[] = {0, 1, 2, 3, 20000};
        for (size_t i = 0; i < PG_LENGTH(kept); i++) {
            assert_false(expands_to(codec, &(pg_buffer){stream->items, kept[i], 0}, claimed, 2048, 2));
            assert_false(
                expands_to(codec, &(pg_buffer){stream->items, stream->count - 1 - kept[i], 0}, claimed, 2048, 2));
        }
    }
    size_t refused = 0;
    for (unsigned round = 0; round < 100; round++) {
        char *byte = &zlib.items[random_below(&seed, (uint32_t)zlib.count)], before = *byte;
        *byte = (char)(before ^ 1 << round % 8);
        refused += !expands_to(PG_CODEC_ZLIB, &zlib, claimed, 2048, 1 + round % 2);
        *byte = before;
    }
    assert_true(refused > 95);
}

TEST_MAIN(cmocka_unit_test(every_kind_of_stream_gives_its_text),
          cmocka_unit_test(each_piece_starts_where_the_one_before_it_ends),
          cmocka_unit_test(blocks_that_are_only_data_are_not_replayed),
          cmocka_unit_test(it_stops_soon_after_what_is_asked_for),
          cmocka_unit_test(a_stream_of_another_size_or_with_damage_is_refused))
