#include "watch/feed.h"

#include <sys/mman.h>

#include "perf/data/writer.h"
#include "test.h"

enum { START = 0x400000, OFFSET = 0x1000, PERIOD = 1000, PID = 5000000, EXCLUDED = PID + 1 };

static void begin(struct pg_feed *feed)
{
    struct perf_event_attr attr = pg_data_file_layout(false);
    attr.sample_type |= PERF_SAMPLE_PERIOD;
    pg_feed_begin(feed, &attr);
}

static void map(struct pg_feed *feed, int32_t pid, uint64_t time, uint8_t id)
{
    PG_AUTO_FREE pg_buffer record = {0};
    struct pg_data_mapping mapping = {.header.misc = PERF_RECORD_MISC_USER | PG_MISC_MMAP_BUILD_ID,
                                      .start = START,
                                      .size = 0x1000,
                                      .offset = OFFSET,
                                      .build_id = {8, .bytes = {id, 1, 1, 1, 1, 1, 1, 1}},
                                      .protection = PROT_EXEC};
    pg_data_put_mapping(&record, (struct pg_record_source){pid, pid, time}, mapping, pg_str_of("/no/such/app"));
    pg_feed_take(feed, pg_buffer_str(&record));
}

static void sample(struct pg_feed *feed, int32_t pid, uint64_t time)
{
    PG_AUTO_FREE pg_buffer record = {0};
    struct pg_burst burst = {PERIOD, 2, .branches = {{START + 1, START + 16}, {START + 32, START + 64}}};
    pg_data_put_burst(&record, (struct pg_record_source){pid, pid, time}, &burst);
    pg_feed_take(feed, pg_buffer_str(&record));
}

static bool excludes(const void *context, int32_t pid)
{
    (void)context;
    return pid == EXCLUDED;
}

static void count(struct pg_feed *feed, uint64_t until, double weight)
{
    pg_feed_count(feed, &(struct pg_feed_batch){until, weight, excludes, NULL});
    pg_interval_flush(&feed->interval);
}

/* The count of the samples' one whole trace, in the build whose id starts with these digits. */
static uint64_t counted(const struct pg_feed *feed, const char *name)
{
    uint64_t sum = 0;
    PG_EACH (build, &feed->interval.builds)
        PG_EACH (trace, &build->counts.lists[PG_STORED_TRACES].all)
            if (strncmp(build->name, name, strlen(name)) == 0 && trace->key.from == OFFSET + 1 &&
                trace->key.to == OFFSET + 16 && trace->key.end == OFFSET + 32)
                sum += trace->count;
    return sum;
}

TEST(a_sample_counts_for_the_build_that_was_mapped_at_its_time_in_any_order_of_arrival)
{
    PG_CLEANUP(pg_feed_deinit) struct pg_feed feed = {0};
    begin(&feed);
    sample(&feed, PID, 20);
    sample(&feed, PID, 40);
    sample(&feed, PID, 50);
    map(&feed, PID, 10, 0xaa);
    count(&feed, 25, 1);
    map(&feed, PID, 30, 0xbb);
    count(&feed, 60, 3);
    assert_int_equal(counted(&feed, "build-aa"), PERIOD);
    assert_int_equal(counted(&feed, "build-bb"), 2 * 3 * PERIOD);
}

TEST(mappings_outlast_an_interval_but_not_a_sampler)
{
    PG_CLEANUP(pg_feed_deinit) struct pg_feed feed = {0};
    begin(&feed);
    map(&feed, PID, 1, 0xaa);
    map(&feed, PID + 2, 1, 0xbb);
    sample(&feed, PID, 2);
    sample(&feed, PID + 2, 3);
    count(&feed, 10, 1);
    pg_feed_next_interval(&feed);
    sample(&feed, PID + 2, 11);
    count(&feed, 20, 1);
    begin(&feed);
    sample(&feed, PID + 2, 21);
    count(&feed, 30, 1);
    assert_int_equal(counted(&feed, "build-aa"), 0);
    assert_int_equal(counted(&feed, "build-bb"), PERIOD);
}

TEST(the_samples_of_an_excluded_process_are_dropped)
{
    PG_CLEANUP(pg_feed_deinit) struct pg_feed feed = {0};
    begin(&feed);
    map(&feed, EXCLUDED, 1, 0xaa);
    sample(&feed, EXCLUDED, 2);
    count(&feed, 10, 1);
    assert_int_equal(feed.interval.builds.count, 0);
}

TEST_MAIN(cmocka_unit_test(a_sample_counts_for_the_build_that_was_mapped_at_its_time_in_any_order_of_arrival),
          cmocka_unit_test(mappings_outlast_an_interval_but_not_a_sampler),
          cmocka_unit_test(the_samples_of_an_excluded_process_are_dropped))
