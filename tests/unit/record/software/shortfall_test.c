#include "record/software/shortfall.h"
#include "test.h"

/* For a second of user time at the default rate, of which `ticks` came and `odd` had the outcome. */
static void assert_explained(uint64_t ticks, enum pg_tick_outcome outcome, uint64_t odd, const char *part)
{
    static struct pg_pace pace;
    pg_pace_init(&pace, &(struct pg_record_options){0});
    pg_pace_count(&pace, PG_TICK_USED, ticks - odd);
    pg_pace_count(&pace, outcome, odd);
    pace.user_time = ticks * PG_MILLISECOND;
    pg_warnings warnings = {0};
    pg_shortfall_explain(&pace, PG_SECOND, (struct pg_agent_account){0}, &warnings);
    assert_int_equal(warnings.count, part != NULL);
    if (part && warnings.count)
        assert_fails(warnings.items[--warnings.count], part);
    pg_warnings_deinit(&warnings);
}

TEST(ticks_that_are_made_up_for_need_no_warning)
{
    assert_explained(1000, PG_TICK_LATE, 500, NULL);
    assert_explained(1000, PG_TICK_SKIPPED, 900, NULL);
    assert_explained(1000, PG_TICK_REFUSED, 3, NULL);
}

TEST(each_cause_is_named)
{
    assert_explained(1000, PG_TICK_LATE, 990, "99% of the ticks were missed because the thread ran on");
    assert_explained(1000, PG_TICK_SKIPPED, 980, "to limit the slowdown");
    assert_explained(1000, PG_TICK_REFUSED, 50, "could not be read");
    assert_explained(1000, PG_TICK_OTHER_MODE, 50, "32-bit");
    assert_explained(1000, PG_TICK_BLOCKED, 900, "could not follow");
    assert_explained(100, PG_TICK_LATE, 0, "before their first tick");
    assert_explained(1000, PG_TICK_NEEDS_REGISTERS, 300, "30% of the ticks gave no sample");
}

static size_t warnings_with_agent(uint64_t user_time, uint64_t seen)
{
    static struct pg_pace pace;
    pg_pace_init(&pace, &(struct pg_record_options){0});
    pg_pace_count(&pace, PG_TICK_USED, 100);
    pace.user_time = seen;
    pg_warnings warnings = {0};
    pg_shortfall_explain(&pace, user_time, (struct pg_agent_account){seen, 100, true}, &warnings);
    size_t count = warnings.count;
    if (count)
        assert_fails(warnings.items[--warnings.count], "an overloaded machine");
    pg_warnings_deinit(&warnings);
    return count;
}

TEST(user_time_that_the_agent_missed_is_reported)
{
    assert_int_equal(warnings_with_agent(PG_SECOND, 900 * PG_MILLISECOND), 0);
    assert_int_equal(warnings_with_agent(PG_SECOND, 700 * PG_MILLISECOND), 1);
    assert_int_equal(warnings_with_agent(PG_SECOND, 0), 1);
    assert_int_equal(warnings_with_agent(100 * PG_MILLISECOND, 0), 0);
}

TEST_MAIN(cmocka_unit_test(user_time_that_the_agent_missed_is_reported),
          cmocka_unit_test(ticks_that_are_made_up_for_need_no_warning), cmocka_unit_test(each_cause_is_named))
