/* perf.data, in the pipe form, which needs the least header. */
#include <zstd.h>

#include "perf/data/format.h"
#include "reading.h"

enum { USUAL_FIELDS = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_BRANCH_STACK };
enum { MISPREDICTED = 1, PREDICTED = 2, ROUND = 68 };
#define IDS (UINT64_C(4242) << 32 | 4242)

static void put_record(pg_buffer *out, uint32_t type, const void *body, size_t size)
{
    struct perf_event_header header = {type, PERF_RECORD_MISC_USER, (uint16_t)(sizeof header + size)};
    pg_vec_append(out, &header, sizeof header);
    pg_vec_append(out, body, size);
}

#define PUT_WORDS(out, type, ...) put_record(out, type, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static void put_header(pg_buffer *out, uint64_t fields, bool by_frequency)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .sample_period = 1009,
        .sample_type = fields,
        .freq = by_frequency,
        .sample_id_all = 1,
        .branch_sample_type = PERF_SAMPLE_BRANCH_ANY,
    };
    pg_buffer_text(out, "PERFILE2");
    pg_buffer_u64(out, 16);
    put_record(out, PG_RECORD_ATTR, &attr, sizeof attr);
}

/* Maps "/app" at 0x400000. */
static void put_mapping(pg_buffer *out, uint64_t time, uint64_t offset)
{
    PUT_WORDS(out, PERF_RECORD_MMAP, IDS, 0x400000, 0x100000, offset, 0x7070612f, IDS, time);
}

static void put_sample(pg_buffer *out, uint64_t time, uint64_t address)
{
    PUT_WORDS(out, PERF_RECORD_SAMPLE, address, IDS, time, 1, address + 8, address, PREDICTED);
}

TEST(samples_keep_their_address_period_and_predictions)
{
    PG_AUTO_FREE pg_buffer data = {0};
    put_header(&data, USUAL_FIELDS | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN, true);
    PUT_WORDS(&data, PERF_RECORD_SAMPLE, 0x52, IDS, 1, 3, 777, 3, PERF_CONTEXT_USER, 0x52, 0x90, // up to the frames
              4, 0x58, 0x50, PREDICTED, 0x1, 0x2, UINT64_C(1) << 33, 0x85, 0x40, MISPREDICTED, 0x90, 0x80, 0);
    assert_reads(pg_buffer_str(&data), "x1 at 52 every 777: 58>50P 85>40M 90>80- [52 90]\n");
}

TEST(a_fixed_period_comes_from_the_event)
{
    for (int by_frequency = 0; by_frequency < 2; by_frequency++) {
        PG_AUTO_FREE pg_buffer data = {0};
        put_header(&data, USUAL_FIELDS, by_frequency);
        put_sample(&data, 1, 0x50);
        assert_reads(pg_buffer_str(&data),
                     by_frequency ? "x1 at 50 every 0: 58>50P\n" : "x1 at 50 every 1009: 58>50P\n");
    }
}

TEST(a_sample_sees_the_mappings_of_its_time)
{
    PG_AUTO_FREE pg_buffer data = {0};
    put_header(&data, USUAL_FIELDS, true);
    put_sample(&data, 35, 0x400030);
    put_mapping(&data, 30, 0x9000);
    put_sample(&data, 20, 0x400020);
    put_sample(&data, 5, 0x400010);
    put_mapping(&data, 10, 0x1000);
    assert_reads(pg_buffer_str(&data), "x1 at 400010 every 0: 400018>400010P\n"
                                       "x1 at 400020 every 0: 1028>1020P\n"
                                       "x1 at 400030 every 0: 9038>9030P\n");
}

/* Among the records are some that hold what looks like records, so that a guess at where one starts is often wrong. */
static void put_random_records(pg_buffer *out, pg_buffer *want, uint64_t seed, bool with_traces)
{
    PG_AUTO_FREE pg_buffer decoys = {0};
    for (uint64_t time = 1, offset = 0; time < 1500; time++) {
        uint32_t kind = time == 1 ? 0 : random_below(&seed, 20);
        for (decoys.count = 0; decoys.count < 50 + random_below(&seed, 3000);)
            time % 2 ? put_sample(&decoys, time, 0xbad) : put_mapping(&decoys, time, 0xbad000);
        if (kind == 0) {
            put_mapping(out, time, offset = time << 12);
        } else if (kind < 3) {
            put_record(out, 200, decoys.items, decoys.count - random_below(&seed, 2) * random_below(&seed, 9));
        } else if (kind == 3 && with_traces) {
            uint64_t copies = time % 9 ? 1 : 100000 / decoys.count;
            PUT_WORDS(out, PG_RECORD_AUXTRACE, copies * decoys.count, 0, 0, 0, 0);
            while (copies--)
                pg_buffer_put(out, pg_buffer_str(&decoys));
        } else {
            put_sample(out, time, 0x400000 + time);
            pg_buffer_printf(want, "x1 at %" PRIx64 " every 0: %" PRIx64 ">%" PRIx64 "P\n", 0x400000 + time,
                             offset + time + 8, offset + time);
        }
    }
}

TEST(wrong_guesses_at_record_boundaries_change_nothing)
{
    for (uint64_t seed = 0; seed < 4; seed++) {
        PG_AUTO_FREE pg_buffer data = {0};
        PG_AUTO_FREE pg_buffer want = {0};
        put_header(&data, USUAL_FIELDS, true);
        put_random_records(&data, &want, seed, true);
        pg_vec_push(&want, 0);
        assert_false(assert_reads(pg_buffer_str(&data), want.items).cut);
        put_sample(&data, 9999, 0x400000);
        data.count -= 1 + 13 * seed;
        assert_true(assert_reads(pg_buffer_str(&data), want.items).cut);
    }
}

TEST(compressed_records_may_be_cut_anywhere)
{
    PG_AUTO_FREE pg_buffer records = {0};
    PG_AUTO_FREE pg_buffer want = {0};
    put_random_records(&records, &want, 7, false);
    pg_vec_push(&want, 0);
    PG_AUTO_FREE char *stream = pg_alloc(ZSTD_compressBound(records.count), 1);
    size_t size = ZSTD_compress(stream, ZSTD_compressBound(records.count), records.items, records.count, 1);

    PG_AUTO_FREE pg_buffer data = {0};
    put_header(&data, USUAL_FIELDS, true);
    for (size_t done = 0; done < size; done += 333) {
        put_record(&data, PG_RECORD_COMPRESSED, stream + done, PG_MIN(333, size - done));
        put_record(&data, ROUND, "", 0);
    }
    assert_false(assert_reads(pg_buffer_str(&data), want.items).cut);
}

TEST_MAIN(cmocka_unit_test(samples_keep_their_address_period_and_predictions),
          cmocka_unit_test(a_fixed_period_comes_from_the_event),
          cmocka_unit_test(a_sample_sees_the_mappings_of_its_time),
          cmocka_unit_test(wrong_guesses_at_record_boundaries_change_nothing),
          cmocka_unit_test(compressed_records_may_be_cut_anywhere))
