/* The profiles here are checked against this test's own program. */
#include "check/check.h"

#include <stdio.h>

#include "test.h"

static volatile int sink;

#define CALLEE(name, value)                                                                                            \
    __attribute__((noinline, used)) static void name(void)                                                             \
    {                                                                                                                  \
        sink = (value);                                                                                                \
    }
CALLEE(first_callee, 1)
CALLEE(second_callee, 2)
CALLEE(third_callee, 3)

/* The calls are at the line offsets 4, 5 and 6. */
__attribute__((noinline, used)) static void subject(void)
{
    /* These two lines stand for an edit
     * that moved the calls down. */
    first_callee();
    second_callee();
    third_callee();
    sink = 0;
}

static void check_text(const char *profile, struct pg_check *ret)
{
    const char *program = "/proc/self/exe";
    struct pg_binary *binary;
    assert_ok(pg_binary_open(program, &(struct pg_binary_options){0}, &binary));
    bool has_debug_info = binary->debug_elf;
    pg_binary_close(binary);
    if (!has_debug_info)
        skip();
    FILE *file = tmpfile();
    if (!file)
        abort();
    assert_true(fputs(profile, file) >= 0 && fflush(file) == 0);
    PG_AUTO_FREE char *path = pg_format("/proc/self/fd/%d", fileno(file));
    assert_ok(pg_check_profile(&(struct pg_check_request){path, &program, 1, .threads = 1}, ret));
    fclose(file);
}

TEST(only_the_weight_of_an_absent_function_is_lost)
{
    PG_CLEANUP(pg_check_deinit) struct pg_check check = {0};
    check_text("subject:75:0\n 4: 50\n 6: 25\nno_such_function:25:0\n 1: 25\n", &check);
    assert_int_equal(check.weight, 100);
    assert_int_equal(check.applied, 75);
    assert_int_equal(check.lost[PG_LOSS_ABSENT], 25);
    assert_int_equal(check.losses.items[0].cause, PG_LOSS_ABSENT);
}

/* pg_check_deinit is in another unit. */
TEST(only_a_call_that_can_be_inlined_is_worth_more_than_its_line)
{
    PG_CLEANUP(pg_check_deinit) struct pg_check near = {0}, far = {0};
    check_text("subject:10:0\n 4: 10 first_callee:10\nno_such_function:90:0\n 1: 90\n", &near);
    check_text("subject:10:0\n 4: 10 pg_check_deinit:10\nno_such_function:90:0\n 1: 90\n", &far);
    assert_int_equal(near.samples, 100);
    assert_true(near.applied > near.lost[PG_LOSS_ABSENT]);
    assert_int_equal(far.weight, 100);
}

TEST(misplaced_counts_cancel_some_of_the_gain_of_others)
{
    PG_CLEANUP(pg_check_deinit) struct pg_check check = {0};
    check_text("subject:300:0\n 2: 100 first_callee:1\n 3: 100 second_callee:1\n 4: 100 third_callee:1\n"
               "first_callee:1000:0\n 0: 1000\n",
               &check);
    assert_int_equal(check.applied, 1000 - 300 / 2);
    assert_int_equal(check.applied + check.lost[PG_LOSS_SHIFT], check.weight);
}

TEST(moved_calls_tell_how_far_the_lines_shifted)
{
    PG_CLEANUP(pg_check_deinit) struct pg_check check = {0};
    check_text("subject:30:0\n 2: 10 first_callee:10\n 3: 10 second_callee:10\n 4: 10 third_callee:10\n", &check);
    assert_int_equal(check.lost[PG_LOSS_SHIFT], check.weight);
    assert_int_equal(check.losses.items[0].line, 2);
    assert_int_equal(check.losses.items[0].shift, 2);
}

TEST_MAIN(cmocka_unit_test(only_the_weight_of_an_absent_function_is_lost),
          cmocka_unit_test(only_a_call_that_can_be_inlined_is_worth_more_than_its_line),
          cmocka_unit_test(misplaced_counts_cancel_some_of_the_gain_of_others),
          cmocka_unit_test(moved_calls_tell_how_far_the_lines_shifted))
