#include "optimize/reuse/layouts.h"

#include <math.h>

#include "test.h"

#define FOUND "BOLT-INFO: 6 out of 10 functions in the binary (60.0%) have non-empty execution profile\n"
#define STALE(functions, samples)                                                                                      \
    "BOLT-WARNING: 3 (" functions "% of all profiled) functions have invalid (possibly stale) profile.\n"              \
    "BOLT-WARNING: 8 out of 10 samples in the binary (" samples "%) belong to functions with invalid profile.\n"
#define MATCH(kind, samples)                                                                                           \
    "BOLT-INFO: inference found " kind " match for 9.00% of basic blocks (1 out of 11 stale) responsible for " samples \
    "% samples\n"

static long percent(const char *report)
{
    return lround(100 * pg_bolt_fit(pg_str_of(report)));
}

TEST(the_fit_is_read_from_bolts_report)
{
    assert_int_equal(percent(""), 0);
    assert_int_equal(percent(FOUND), 100);
    assert_int_equal(percent(FOUND "BOLT-INFO: profile for 2 objects was ignored\n"), 75);
    assert_int_equal(percent(FOUND STALE("50.0", "80.0")), 20);
    assert_int_equal(percent(FOUND STALE("50.0", "80.0") MATCH("an exact", "50.00") MATCH("a loose", "25.00")), 80);
}

TEST(loose_matches_alone_suggest_another_architecture)
{
    assert_int_equal(percent(FOUND STALE("100.0", "100.0") MATCH("an exact", "0.00") MATCH("a loose", "100.00")), 0);
    assert_int_equal(percent(FOUND STALE("100.0", "100.0") MATCH("an exact", "60.00")), 60);
}

TEST_MAIN(cmocka_unit_test(the_fit_is_read_from_bolts_report),
          cmocka_unit_test(loose_matches_alone_suggest_another_architecture))
