#include "os/procfs.h"
#include "record/hardware/event.h"

#include "test.h"

TEST(the_attributes_ask_only_for_user_branches)
{
    struct perf_event_attr attr;
    assert_ok(pg_event_attr(&(struct pg_record_options){.frequency = 99, .stacks = true}, &attr));
    assert_int_equal(attr.branch_sample_type, PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER);
    assert_int_equal(attr.sample_type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                                           PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK);
    assert_true(attr.exclude_kernel && attr.exclude_hv && !attr.exclude_user && attr.inherit && attr.mmap2);
    assert_true(attr.exclude_callchain_kernel); /* recent kernels refuse stacks to an ordinary user without it */
    assert_true(attr.freq && attr.sample_freq == 99);
}

TEST(lists_of_processors)
{
    PG_AUTO_FREE pg_u32s list = {0};
    assert_true(pg_cpu_list_parse(pg_str_of("0-2,7,64-65\n"), &list));
    const uint32_t expected[] = {0, 1, 2, 7, 64, 65};
    assert_int_equal(list.count, PG_LENGTH(expected));
    assert_memory_equal(list.items, expected, sizeof expected);
    assert_true(pg_cpu_list_parse(pg_str_of("\n"), &list));
    assert_int_equal(list.count, PG_LENGTH(expected));
    static const char *const bad[] = {"x", "1-", "3-1", "1 2", "0-99999999999"};
    for (size_t i = 0; i < PG_LENGTH(bad); i++)
        assert_false(pg_cpu_list_parse(pg_str_of(bad[i]), &list));
}

TEST_MAIN(cmocka_unit_test(the_attributes_ask_only_for_user_branches), cmocka_unit_test(lists_of_processors))
