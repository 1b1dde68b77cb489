#include "convert/compiler_flags.h"

#include "test.h"

static pg_tunings tunings_of(const struct pg_compiler_flags *row)
{
    pg_tunings tunings = 0;
    for (enum pg_tuning tuning = 0; tuning < PG_TUNING_COUNT; tuning++)
        tunings |= row->tunings[tuning].flags[0] ? PG_TUNING_BIT(tuning) : 0;
    return tunings;
}

static bool has(enum pg_compiler compiler, uint32_t major, uint32_t minor, enum pg_tuning tuning)
{
    return tunings_of(pg_compiler_flags((struct pg_producer){compiler, major, minor})) & PG_TUNING_BIT(tuning);
}

static void check_candidates(const struct pg_compiler_flags *row)
{
    assert_in_range(row->candidate_count, 1, PG_MAX_CANDIDATES);
    assert_int_equal(row->advised & ~row->candidates[0].tunings, 0);
    for (size_t i = 0; i < row->candidate_count; i++) {
        const struct pg_candidate *candidate = &row->candidates[i];
        assert_int_equal(candidate->tunings & ~tunings_of(row), 0);
        assert_false(candidate->tunings & PG_TUNING_BIT(PG_TUNING_THIN_LTO));
        assert_int_equal(candidate->effort == PG_EFFORT_QUICK, i == 0);
        assert_true(i < 4 || candidate->effort == PG_EFFORT_MAX);
        for (size_t earlier = 0; earlier < i; earlier++) {
            assert_int_not_equal(row->candidates[earlier].tunings, candidate->tunings);
            assert_true(row->candidates[earlier].effort <= candidate->effort);
        }
    }
}

TEST(every_release_has_distinct_candidates_of_its_own_tunings)
{
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++) {
        const struct pg_compiler_flags *row = pg_compiler_flags((struct pg_producer){compiler, 0, 0});
        for (; row; row = pg_compiler_flags_after(row))
            check_candidates(row);
    }
}

/* An option that LLVM does not know fails the build. */
TEST(a_release_gets_no_option_of_a_later_one)
{
    assert_false(has(PG_COMPILER_CLANG, 0, 0, PG_TUNING_INFER_COUNTS));
    assert_false(has(PG_COMPILER_CLANG, 18, 1, PG_TUNING_REMOVE_PROBES));
    assert_false(has(PG_COMPILER_CLANG, 18, 1, PG_TUNING_TAIL_DUP));
    assert_true(has(PG_COMPILER_CLANG, 19, 1, PG_TUNING_REMOVE_PROBES));
    assert_true(has(PG_COMPILER_CLANG, 22, 1, PG_TUNING_TAIL_DUP));
    assert_false(has(PG_COMPILER_RUSTC, 1, 81, PG_TUNING_TAIL_DUP));
    assert_true(has(PG_COMPILER_RUSTC, 1, 95, PG_TUNING_INFER_COUNTS));
    assert_false(has(PG_COMPILER_GCC, 16, 1, PG_TUNING_INFER_COUNTS));
}

TEST(every_tuning_has_its_own_name)
{
    for (enum pg_tuning tuning = 0; tuning < PG_TUNING_COUNT; tuning++) {
        assert_non_null(pg_tuning_names[tuning]);
        for (enum pg_tuning earlier = 0; earlier < tuning; earlier++)
            assert_string_not_equal(pg_tuning_names[earlier], pg_tuning_names[tuning]);
    }
}

TEST_MAIN(cmocka_unit_test(every_release_has_distinct_candidates_of_its_own_tunings),
          cmocka_unit_test(a_release_gets_no_option_of_a_later_one), cmocka_unit_test(every_tuning_has_its_own_name))
