#include "record/software/ticks/clock_choice.h"
#include "test.h"

/* A review after `periods` of user time, of which the usual clock noticed `usual`. Returns whether the fine one runs.
 */
static bool review(struct pg_clock_choice *choice, unsigned periods, unsigned usual, unsigned ended_threads)
{
    choice->usual_ticks += usual;
    choice->fine_ticks += choice->is_fine ? periods * PG_FINE_TICKS : 0;
    choice->ended_threads += ended_threads;
    pg_clock_choice_review(choice);
    return choice->is_fine;
}

TEST(lasting_threads_never_pay_for_the_fine_clock)
{
    struct pg_clock_choice choice = {0};
    assert_false(review(&choice, 0, 0, 1));
    assert_false(review(&choice, 70, 70, 0));
    assert_false(review(&choice, 7000, 6950, 100));
}

TEST(the_fine_clock_runs_for_as_long_as_brief_threads_do_the_work)
{
    struct pg_clock_choice choice = {0};
    for (int i = 0; i < 30; i++)
        assert_true(review(&choice, 70, 5, 80));
    assert_false(review(&choice, 70, 70, 0));
    assert_true(review(&choice, 70, 5, 80));
}

TEST(brief_threads_that_do_no_work_cost_only_a_trial_now_and_then)
{
    struct pg_clock_choice choice = {0};
    unsigned trials = 0;
    for (int i = 0; i < 120; i++)
        trials += review(&choice, 70, 69, 500);
    assert_int_equal(trials, 10);
}

TEST_MAIN(cmocka_unit_test(lasting_threads_never_pay_for_the_fine_clock),
          cmocka_unit_test(the_fine_clock_runs_for_as_long_as_brief_threads_do_the_work),
          cmocka_unit_test(brief_threads_that_do_no_work_cost_only_a_trial_now_and_then))
