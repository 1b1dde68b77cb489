#include "record/hardware/ring.h"

#include "test.h"

enum { DATA_SIZE = 256, MAX_RECORD = 120 };

struct mock_ring {
    struct perf_event_mmap_page page;
    char data[DATA_SIZE];
};

/* Records differ in size and content, and follow from the seed. */
static size_t make_record(uint64_t *seed, char *ret)
{
    struct perf_event_header header = {.size = (uint16_t)(8 * (1 + random_below(seed, MAX_RECORD / 8)))};
    for (size_t i = 0; i < header.size; i++)
        ret[i] = (char)random_next(seed);
    memcpy(ret, &header, sizeof header);
    return header.size;
}

TEST(records_come_out_whole_and_in_order_wherever_the_ring_wraps)
{
    struct mock_ring mock = {.page = {.data_offset = offsetof(struct mock_ring, data), .data_size = DATA_SIZE}};
    struct pg_ring ring = {&mock.page, sizeof mock};
    PG_AUTO_FREE pg_buffer taken = {0};
    uint64_t writer_seed = 1, reader_seed = 1;
    char record[MAX_RECORD];
    for (int round = 0; round < 1000; round++) {
        size_t pending = 0;
        for (; mock.page.data_head - mock.page.data_tail + MAX_RECORD <= DATA_SIZE; pending++)
            for (size_t size = make_record(&writer_seed, record), i = 0; i < size; i++)
                mock.data[mock.page.data_head++ % DATA_SIZE] = record[i];
        for (; pending; pending--) {
            assert_true(pg_ring_take(&ring, &taken));
            assert_int_equal(taken.count, make_record(&reader_seed, record));
            assert_memory_equal(taken.items, record, taken.count);
        }
        assert_false(pg_ring_take(&ring, &taken));
    }
    assert_true(mock.page.data_tail > UINT64_C(100) * DATA_SIZE);
}

TEST_MAIN(cmocka_unit_test(records_come_out_whole_and_in_order_wherever_the_ring_wraps))
