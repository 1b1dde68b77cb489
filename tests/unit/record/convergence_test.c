#include "record/convergence.h"

#include "test.h"

enum { DEPTH = 32, OWN = 0x400000, SYSTEM = 0x7000000, CODE_SIZE = 1 << 20, LIMIT = 60000 };

static uint64_t taken, samples_in_window = 1;

static bool is_system_file(struct pg_str path)
{
    return pg_str_starts(path, "/lib/");
}

static void observe(struct pg_convergence *convergence, const uint64_t *fields, size_t size)
{
    struct pg_data_record record = {.type = (uint32_t)fields[0], .body = {(const char *)(fields + 1), size - 8}};
    pg_convergence_observe(convergence, &record);
}

static void map(struct pg_convergence *convergence, uint64_t start, const char *path)
{
    uint64_t record[12] = {PERF_RECORD_MMAP2, 0, start, CODE_SIZE};
    memcpy(record + 9, path, strlen(path) + 1);
    observe(convergence, record, sizeof record);
}

/* Its branches are drawn from `variety` that lie at `base`. It has a time, a period, and a call stack of one frame. */
static void sample(struct pg_convergence *convergence, uint64_t base, uint32_t variety, uint64_t *seed)
{
    uint64_t record[8 + 3 * DEPTH] = {
        PERF_RECORD_SAMPLE, base, 7, 1 + taken++ / samples_in_window, 1009, 1, base, DEPTH};
    for (size_t i = 0; i < DEPTH; i++) {
        uint64_t branch = random_below(seed, variety);
        record[8 + 3 * i] = base + 16 * branch;
        record[9 + 3 * i] = base + 17 * branch;
    }
    observe(convergence, record, sizeof record);
}

typedef void workload(struct pg_convergence *convergence, unsigned number, uint64_t *seed);

static unsigned samples_until_stable(workload *take_sample)
{
    struct pg_convergence *convergence = pg_convergence_create((struct pg_convergence_options){0.9, is_system_file});
    pg_convergence_set_event(
        convergence, &(struct perf_event_attr){.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                              PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |
                                                              PERF_SAMPLE_BRANCH_STACK});
    map(convergence, OWN, "/opt/app");
    map(convergence, SYSTEM, "/lib/libc.so");
    uint64_t seed = 1;
    unsigned count = 0;
    while (count < LIMIT && pg_convergence_agreement(convergence) < 0.9)
        take_sample(convergence, count++, &seed);
    pg_convergence_destroy(convergence);
    return count;
}

static void small_program(struct pg_convergence *convergence, unsigned number, uint64_t *seed)
{
    (void)number;
    sample(convergence, OWN, 10, seed);
}

/* Halves agree to 90% when each branch has been seen 64 times, which takes 10,000 samples. */
static void large_program(struct pg_convergence *convergence, unsigned number, uint64_t *seed)
{
    (void)number;
    sample(convergence, OWN, 5000, seed);
}

/* The start-up must shrink to a tenth of the earlier half. */
static void slow_starter(struct pg_convergence *convergence, unsigned number, uint64_t *seed)
{
    sample(convergence, number < 400 ? OWN + 0x800 : OWN, 10, seed);
}

static void mostly_in_a_system_loop(struct pg_convergence *convergence, unsigned number, uint64_t *seed)
{
    sample(convergence, number % 20 ? SYSTEM : OWN, number % 20 ? 2 : 500, seed);
}

static void only_in_the_system(struct pg_convergence *convergence, unsigned number, uint64_t *seed)
{
    (void)number;
    sample(convergence, SYSTEM, 10, seed);
}

static void short_processes(struct pg_convergence *convergence, unsigned number, uint64_t *seed)
{
    (void)number;
    uint64_t start = (UINT64_C(1) << 32) + 4096 * (uint64_t)random_below(seed, 1 << 18); /* some overlap */
    map(convergence, start, "/opt/app");
    sample(convergence, start, 10, seed);
}

TEST(more_code_takes_more_samples)
{
    assert_int_equal(samples_until_stable(small_program), 1000);
    assert_in_range(samples_until_stable(large_program), 9000, 12000);
}

TEST(a_start_up_does_not_pass_for_the_steady_state)
{
    assert_in_range(samples_until_stable(slow_starter), 8000, 10000);
}

TEST(the_own_code_is_judged_if_there_is_any)
{
    assert_in_range(samples_until_stable(mostly_in_a_system_loop), 16000, 27000);
    assert_int_equal(samples_until_stable(only_in_the_system), 1000);
}

TEST(load_addresses_make_no_difference)
{
    assert_int_equal(samples_until_stable(short_processes), 1000);
}

TEST(the_samples_of_a_window_count_as_one)
{
    samples_in_window = 20;
    assert_in_range(samples_until_stable(small_program), 19900, 20100);
    samples_in_window = 1;
}

TEST_MAIN(cmocka_unit_test(the_samples_of_a_window_count_as_one), cmocka_unit_test(more_code_takes_more_samples),
          cmocka_unit_test(a_start_up_does_not_pass_for_the_steady_state),
          cmocka_unit_test(the_own_code_is_judged_if_there_is_any), cmocka_unit_test(load_addresses_make_no_difference))
