#include "record/software/ticks/switches.h"
#include "test.h"

enum { WORDS = 8192, THREAD = 7, OTHER = 8 };
enum { IN = 0, ASLEEP = PERF_RECORD_MISC_SWITCH_OUT, PREEMPTED = ASLEEP | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT };

/* The rings of two CPUs with pages of 64 KiB, written backward as the kernel writes them. */
static struct mock_ring {
    struct perf_event_mmap_page page;
    uint64_t words[WORDS];
} mocks[2];

static struct pg_ring items[] = {{.page = &mocks[0].page}, {.page = &mocks[1].page}};
static const pg_switch_rings rings = {items, 2, 2};

static void clear(void)
{
    memset(mocks, 0, sizeof mocks);
    mocks[0].page.data_offset = mocks[1].page.data_offset = offsetof(struct mock_ring, words);
    mocks[0].page.data_size = mocks[1].page.data_size = sizeof mocks->words;
}

static void add(int cpu, uint64_t tid, uint16_t kind, uint64_t time)
{
    struct mock_ring *mock = &mocks[cpu];
    uint64_t record[] = {0, tid << 32 | 1, time};
    memcpy(record, &(struct perf_event_header){PERF_RECORD_SWITCH, kind, sizeof record}, sizeof *record);
    mock->page.data_head -= sizeof record;
    for (size_t i = 0; i < PG_LENGTH(record); i++)
        mock->words[(mock->page.data_head / 8 + i) % WORDS] = record[i];
}

TEST(a_thread_stands_still_from_its_preemption_until_it_runs_anywhere)
{
    clear();
    add(0, THREAD, IN, 50);
    assert_int_equal(pg_switches_preempted_at(&rings, THREAD, 100), 0);
    add(0, THREAD, PREEMPTED, 110);
    add(1, OTHER, IN, 120);
    assert_int_equal(pg_switches_preempted_at(&rings, THREAD, 100), 110);
    add(1, THREAD, IN, 130);
    assert_int_equal(pg_switches_preempted_at(&rings, THREAD, 100), 0);
    add(1, THREAD, PREEMPTED, 140);
    assert_int_equal(pg_switches_preempted_at(&rings, THREAD, 100), 0);
    assert_int_equal(pg_switches_count(&rings), 5);
}

TEST(a_thread_that_went_to_sleep_has_run_on)
{
    clear();
    add(0, THREAD, ASLEEP, 110);
    assert_int_equal(pg_switches_preempted_at(&rings, THREAD, 100), 0);
}

TEST(a_ring_that_no_longer_reaches_back_proves_nothing)
{
    clear();
    for (uint64_t time = 1; time <= 5000; time++)
        add(1, OTHER, time % 2 ? IN : ASLEEP, time);
    add(0, THREAD, PREEMPTED, 4990);
    assert_int_equal(pg_switches_preempted_at(&rings, THREAD, 4900), 4990);
    assert_int_equal(pg_switches_preempted_at(&rings, THREAD, 100), 0);
}

TEST_MAIN(cmocka_unit_test(a_thread_stands_still_from_its_preemption_until_it_runs_anywhere),
          cmocka_unit_test(a_thread_that_went_to_sleep_has_run_on),
          cmocka_unit_test(a_ring_that_no_longer_reaches_back_proves_nothing))
