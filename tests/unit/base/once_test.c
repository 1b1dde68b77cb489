#include "base/once.h"

#include "base/threads.h"
#include "test.h"

struct counted_once {
    struct pg_once once;
    int runs;
};

static struct pg_error *fail_to_allocate(void *context)
{
    ((struct counted_once *)context)->runs++;
    pg_out_of_memory();
}

static struct pg_error *ask(void *context, size_t index)
{
    (void)index;
    struct pg_error *error = pg_once_run(&((struct counted_once *)context)->once, fail_to_allocate, context);
    bool as_expected = pg_error_is(error, PG_ERROR_NO_MEMORY);
    pg_error_destroy(error);
    return as_expected ? NULL : pg_error_new(PG_ERROR_USAGE, "the error was lost");
}

TEST(the_task_runs_once_and_every_thread_gets_its_error)
{
    struct counted_once counted = {0};
    assert_ok(pg_parallel(4, 100, ask, &counted));
    assert_int_equal(counted.runs, 1);
    pg_once_deinit(&counted.once);
}

TEST_MAIN(cmocka_unit_test(the_task_runs_once_and_every_thread_gets_its_error))
