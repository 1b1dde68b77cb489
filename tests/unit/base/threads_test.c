/* Parallel loops, the pool of threads behind them, and the phase timer. */
#include "base/threads.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/phases.h"
#include "test.h"

enum { MAX_ITEMS = 300 };

struct visits {
    unsigned threads;
    size_t slice_size, fail_from;
    bool nested;
    atomic_int by_item[MAX_ITEMS], by_worker[PG_MAX_THREADS];
    atomic_int mistakes;
};

static struct pg_error *count_one(void *context, size_t index)
{
    (void)index;
    ++*(atomic_int *)context;
    return NULL;
}

static struct pg_error *visit(void *context, unsigned worker, size_t first, size_t end)
{
    struct visits *visits = context;
    visits->mistakes += worker >= visits->threads || first % visits->slice_size || end - first > visits->slice_size;
    visits->mistakes += visits->by_worker[worker]++ != 0;
    sched_yield();
    for (size_t i = first; i < end; i++) {
        atomic_int inner = 0;
        PG_TRY(pg_parallel(visits->threads, visits->nested ? 5 : 1, count_one, &inner));
        visits->by_item[i] += inner;
    }
    visits->by_worker[worker]--;
    return first >= visits->fail_from ? pg_error_new(PG_ERROR_BAD_INPUT, "<%zu>", first) : NULL;
}

static void check_random_loops(void)
{
    uint64_t seed = 1;
    for (int round = 0; round < 60; round++) {
        struct visits visits = {1 + random_below(&seed, 8), 1 + random_below(&seed, 40), SIZE_MAX,
                                .nested = round % 5 == 0};
        size_t count = random_below(&seed, MAX_ITEMS);
        assert_ok(pg_parallel_slices(visits.threads, count, visits.slice_size, visit, &visits));
        assert_int_equal(visits.mistakes, 0);
        for (size_t i = 0; i < MAX_ITEMS; i++)
            assert_int_equal(visits.by_item[i], i >= count ? 0 : visits.nested ? 5 : 1);
    }
}

TEST(each_item_is_visited_once_and_no_worker_is_shared)
{
    check_random_loops();
    PG_CLEANUP(pg_thread_pool_end) struct pg_thread_pool pool;
    pg_thread_pool_start(&pool);
    check_random_loops();
}

TEST(the_error_of_the_lowest_index_is_returned)
{
    for (unsigned threads = 1; threads < 9; threads++) {
        struct visits visits = {threads, 10, .fail_from = 70};
        assert_fails(pg_parallel_slices(threads, MAX_ITEMS, 10, visit, &visits), "<70>");
    }
}

/* Returns only once all four tasks run at the same time. */
static struct pg_error *meet(void *context, size_t index)
{
    (void)index;
    pthread_barrier_wait(context);
    return NULL;
}

TEST(a_pool_starts_each_thread_once)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 4);
    struct pg_thread_pool pool;
    pg_thread_pool_start(&pool);
    for (int round = 0; round < 20; round++)
        assert_ok(pg_parallel(4, 4, meet, &barrier));
    assert_int_equal(pool.count, 3);
    pg_thread_pool_end(&pool);
    assert_ok(pg_parallel(4, 4, meet, &barrier));
    assert_int_equal(pool.count, 0);
    pthread_barrier_destroy(&barrier);
}

static void note_cleanup(atomic_int **cleanups)
{
    ++**cleanups;
}

static struct pg_error *run_out_of_memory(void *context, size_t index)
{
    atomic_int *counts = context;
    PG_CLEANUP(note_cleanup) atomic_int *cleanups = &counts[1];
    counts[0]++;
    if (index >= 2)
        pg_out_of_memory();
    return NULL;
}

TEST(a_lack_of_memory_runs_the_cleanups_and_becomes_the_error)
{
    atomic_int started_and_cleaned[2] = {0};
    struct pg_error *error = pg_parallel(4, 100, run_out_of_memory, started_and_cleaned);
    assert_true(pg_error_is(error, PG_ERROR_NO_MEMORY));
    assert_in_range(started_and_cleaned[0], 3, 6);
    assert_int_equal(started_and_cleaned[1], started_and_cleaned[0]);
}

static struct pg_error *mark(void *context, size_t index)
{
    (void)context, (void)index;
    pg_phase("inside");
    return NULL;
}

TEST(phases_add_up_to_the_whole_and_ignore_marks_in_tasks)
{
    pg_phase("before");
    struct pg_phase_timer timer;
    double start = pg_seconds_now();
    pg_phase_timer_start(&timer, "first");
    pg_phase("second");
    for (double until = pg_seconds_now() + 0.01; pg_seconds_now() < until;)
        assert_ok(pg_parallel(1, 2, mark, NULL));
    pg_phase("first");
    pg_phase("second");
    pg_phase_timer_stop(&timer);
    double whole = pg_seconds_now() - start;
    pg_phase("after");

    assert_int_equal(timer.count, 2);
    assert_string_equal(timer.items[0].name, "first");
    assert_string_equal(timer.items[1].name, "second");
    assert_true(timer.items[1].wall_seconds >= 0.01 && timer.items[1].cpu_seconds > 0);
    assert_true(timer.items[0].wall_seconds + timer.items[1].wall_seconds <= whole);
}

TEST_MAIN(cmocka_unit_test(each_item_is_visited_once_and_no_worker_is_shared),
          cmocka_unit_test(the_error_of_the_lowest_index_is_returned), cmocka_unit_test(a_pool_starts_each_thread_once),
          cmocka_unit_test(a_lack_of_memory_runs_the_cleanups_and_becomes_the_error),
          cmocka_unit_test(phases_add_up_to_the_whole_and_ignore_marks_in_tasks))
