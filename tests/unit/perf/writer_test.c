#include "perf/data/writer.h"

#include <errno.h>
#include <stdio.h>

#include "os/input.h"
#include "reading.h"

enum { LOADED_AT = 0x400000 };

static const struct pg_record_source source = {.pid = 7, .tid = 8, .time = 100};

/* Appends a mapping and `count` random samples to `records`, and what the reader must make of them to `lines`. */
static void put_random_recording(pg_buffer *records, pg_buffer *lines, unsigned count, uint64_t *seed)
{
    pg_data_put_header(records);
    pg_data_put_exec(records, (struct pg_record_source){7, 7, 1}, "app");
    pg_data_put_mapping(
        records, (struct pg_record_source){7, 7, 2},
        (struct pg_data_mapping){.header.misc = PERF_RECORD_MISC_USER, .start = LOADED_AT, .size = 4096},
        pg_str_of("/app"));
    while (count--) {
        struct pg_burst burst = {.branch_count = 1 + random_below(seed, PG_BURST_BRANCHES), .frame_count = 1};
        for (uint32_t i = 0; i < burst.branch_count; i++) {
            burst.branches[i].from = LOADED_AT + random_below(seed, 4096);
            burst.frames[0] = burst.branches[i].to = LOADED_AT + random_below(seed, 4096);
        }
        burst.period = 1 + random_below(seed, 100000);
        pg_data_put_burst(records, source, &burst);
        pg_data_put_round_end(records);
        pg_buffer_printf(lines, "x1 at %" PRIx64 " every %" PRIu64 ":", burst.frames[0], burst.period);
        for (uint32_t i = burst.branch_count; i--;)
            pg_buffer_printf(lines, " %" PRIx64 ">%" PRIx64 "%c", burst.branches[i].from - LOADED_AT,
                             burst.branches[i].to - LOADED_AT, PG_PREDICTION_UNKNOWN);
        pg_buffer_printf(lines, " [%" PRIx64 "]\n", burst.frames[0]);
    }
}

/* Publishes the records as if writing them had ended with `failure`, and reads back the first *samples of `lines`. */
static struct pg_error *publish_and_read(const pg_buffer *records, pg_buffer *lines, int failure, uint64_t *samples)
{
    PG_AUTO_FREE char *path = pg_format("%s/profgen-writer-test-%d", P_tmpdir, getpid());
    PG_CLEANUP(pg_draft_close) struct pg_draft draft;
    assert_ok(pg_draft_open(&draft, path));
    assert_int_equal(pg_draft_write_at(&draft, 0, pg_buffer_str(records)), 0);
    assert_int_not_equal(access(path, F_OK), 0);
    struct perf_event_attr attr = pg_data_file_layout(true);
    attr.sample_type |= PERF_SAMPLE_PERIOD;
    struct pg_error *error = pg_data_publish(&draft, &attr, pg_str_of(""), failure, samples);

    PG_AUTO_FREE pg_buffer file = {0};
    assert_ok(pg_input_load(path, &file));
    unlink(path);
    struct pg_str dropped = pg_buffer_str(lines);
    for (uint64_t i = 0; i < *samples; i++)
        pg_str_cut_line(&dropped);
    lines->count -= dropped.size;
    pg_vec_push(lines, '\0');
    assert_false(assert_reads(pg_buffer_str(&file), lines->items).cut);
    return error;
}

TEST(the_reader_finds_what_was_written)
{
    for (uint64_t seed = 1, samples = 1; samples < 100; samples *= 3) {
        PG_AUTO_FREE pg_buffer records = {0};
        PG_AUTO_FREE pg_buffer lines = {0};
        put_random_recording(&records, &lines, (unsigned)samples, &seed);
        assert_ok(publish_and_read(&records, &lines, 0, &samples));
    }
}

TEST(a_full_disk_leaves_a_whole_file_with_the_first_samples)
{
    PG_AUTO_FREE pg_buffer records = {0};
    PG_AUTO_FREE pg_buffer lines = {0};
    uint64_t seed = 2, samples = 100;
    put_random_recording(&records, &lines, 100, &seed);
    records.count -= 21;
    assert_fails(publish_and_read(&records, &lines, ENOSPC, &samples), "the file is complete with its first");
    assert_in_range(samples, 70, 90);
}

TEST_MAIN(cmocka_unit_test(the_reader_finds_what_was_written),
          cmocka_unit_test(a_full_disk_leaves_a_whole_file_with_the_first_samples))
