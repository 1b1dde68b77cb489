#include "test.h"
#include "unwind/exceptions.h"

#define KERNEL UINT64_C(0xffff800008010000)

enum { MOST = 64 };

static void assert_becomes(const struct pg_branch *branches, size_t count, const struct pg_branch *want, size_t kept)
{
    struct pg_branch found[MOST];
    assert_int_equal(pg_exceptions_remove(branches, count, found), kept);
    assert_memory_equal(found, want, kept * sizeof *want);
}

TEST(random_visits_leave_no_trace)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct pg_branch plain[8], interrupted[MOST];
        size_t count = 0;
        for (size_t i = 0; i < PG_LENGTH(plain); i++) {
            for (size_t visits = random_below(&seed, 3); visits; visits--) {
                uint64_t place = 0x1000 + 4 * random_below(&seed, 100), kernel = round % 2 ? KERNEL : 0;
                interrupted[count++] = (struct pg_branch){kernel, place + 4 * random_below(&seed, 2)};
                if (kernel && random_below(&seed, 2))
                    interrupted[count++] = (struct pg_branch){KERNEL + 8, KERNEL + 64};
                interrupted[count++] = (struct pg_branch){place, kernel};
            }
            plain[i] = (struct pg_branch){0x1000 + random_below(&seed, 400), 0x1000 + random_below(&seed, 400)};
            interrupted[count++] = plain[i];
        }
        assert_becomes(interrupted, count, plain, PG_LENGTH(plain));
    }
}

TEST(a_visit_that_ends_in_a_signal_handler_stays)
{
    const struct pg_branch branches[] = {{0x2010, 0x2040}, {0, 0x2000}, {0x1008, 0}, {0x1100, 0x1000}};
    assert_becomes(branches, 4, branches, 4);
}

TEST(a_visit_whose_start_is_not_recorded_ends_the_record)
{
    const struct pg_branch branches[] = {{0x1010, 0x1040}, {KERNEL, 0x1008}, {KERNEL + 8, KERNEL + 64}};
    assert_becomes(branches, 3, branches, 1);
}

TEST(a_sample_never_loses_all_its_branches)
{
    const struct pg_branch branches[] = {{0, 0x1008}, {0x1008, 0}};
    assert_becomes(branches, 2, branches, 2);
    assert_becomes(branches, 1, branches, 1);
}

TEST_MAIN(cmocka_unit_test(random_visits_leave_no_trace), cmocka_unit_test(a_visit_that_ends_in_a_signal_handler_stays),
          cmocka_unit_test(a_visit_whose_start_is_not_recorded_ends_the_record),
          cmocka_unit_test(a_sample_never_loses_all_its_branches))
