#include "record/software/shortfall.h"
#include "test.h"

/* For a second of user time at the default rate, of which `ticks` came and `odd` had the outcome. */
static void assert_explained(uint64_t ticks, enum pg_tick_outcome outcome, uint64_t odd, bool by_timer,
                             const char *part)
{
    static struct pg_pace pace;
    pg_pace_init(&pace, &(struct pg_record_options){0});
    pg_pace_count(&pace, PG_TICK_USED, ticks - odd);
    pg_pace_count(&pace, outcome, odd);
    pg_warnings warnings = {0};
    pg_shortfall_explain(&pace, PG_SECOND, by_timer, &warnings);
    assert_int_equal(warnings.count, part != NULL);
    if (part && warnings.count)
        assert_fails(warnings.items[--warnings.count], part);
    pg_warnings_deinit(&warnings);
}

TEST(ticks_that_are_made_up_for_need_no_warning)
{
    assert_explained(1000, PG_TICK_LATE, 500, false, NULL);
    assert_explained(1000, PG_TICK_SKIPPED, 900, false, NULL);
    assert_explained(1000, PG_TICK_REFUSED, 3, false, NULL);
}

TEST(each_cause_is_named)
{
    assert_explained(1000, PG_TICK_LATE, 990, false, "99% of the ticks were missed because the thread ran on");
    assert_explained(1000, PG_TICK_SKIPPED, 980, false, "to limit the slowdown");
    assert_explained(1000, PG_TICK_REFUSED, 50, false, "could not be traced");
    assert_explained(1000, PG_TICK_OTHER_MODE, 50, false, "32-bit");
    assert_explained(1000, PG_TICK_BLOCKED, 900, false, "could not follow");
    assert_explained(100, PG_TICK_LATE, 0, false, "before their first tick");
    assert_explained(100, PG_TICK_LATE, 0, true, "less than about 10 ms");
}

/* For a second of user time under the fallback, with ticks that cost this much and come as often as is affordable. */
static size_t warnings_at_cost(uint64_t cost, const char *part)
{
    static struct pg_pace pace;
    pg_pace_init(&pace, &(struct pg_record_options){0});
    pace.tick_cost = cost;
    pg_pace_count(&pace, PG_TICK_USED, PG_SECOND / pg_pace_affordable_period(&pace));
    pg_warnings warnings = {0};
    pg_shortfall_explain(&pace, PG_SECOND, true, &warnings);
    size_t count = warnings.count;
    if (count)
        assert_fails(warnings.items[--warnings.count], part);
    pg_warnings_deinit(&warnings);
    return count;
}

TEST(a_timer_that_the_budget_slows_much_is_named)
{
    assert_int_equal(warnings_at_cost(300000, ""), 0);
    assert_int_equal(warnings_at_cost(PG_MILLISECOND, "waited 11 ms between ticks, in place of 1 ms"), 1);
}

TEST_MAIN(cmocka_unit_test(ticks_that_are_made_up_for_need_no_warning), cmocka_unit_test(each_cause_is_named),
          cmocka_unit_test(a_timer_that_the_budget_slows_much_is_named))
