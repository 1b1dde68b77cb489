#include "record/workload.h"

#include <unistd.h>

#include "os/procfs.h"
#include "test.h"

static void select_self(struct pg_workload *workload, uint64_t added_to_birth)
{
    struct pg_thread_status status;
    assert_true(pg_thread_status_read(getpid(), getpid(), &status));
    pg_workload_select(workload, &(pg_processes){&(struct pg_process){getpid(), status.birth + added_to_birth}, 1, 1});
}

TEST(a_later_process_with_the_same_id_is_no_part_of_the_workload)
{
    PG_CLEANUP(pg_workload_deinit) struct pg_workload workload = {0};
    PG_AUTO_FREE pg_u32s threads = {0};
    select_self(&workload, 1);
    pg_workload_threads(&workload, &threads);
    assert_int_equal(threads.count, 0);
    assert_true(pg_workload_has_ended(&workload));
}

TEST(an_id_that_changes_hands_while_a_sampler_attaches_is_noticed)
{
    PG_CLEANUP(pg_workload_deinit) struct pg_workload workload = {0};
    PG_AUTO_FREE pg_u32s threads = {0};
    select_self(&workload, 0);
    pg_workload_threads(&workload, &threads);
    pg_vec_push(workload.listed_threads, 5000000); /* a thread that has merely ended */
    assert_true(pg_workload_is_intact(&workload));
    workload.running.items->birth--;
    assert_false(pg_workload_is_intact(&workload));
}

TEST_MAIN(cmocka_unit_test(a_later_process_with_the_same_id_is_no_part_of_the_workload),
          cmocka_unit_test(an_id_that_changes_hands_while_a_sampler_attaches_is_noticed))
