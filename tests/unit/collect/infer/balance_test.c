/* Correcting estimates to fit equations. */
#include "collect/infer/balance.h"

#include <math.h>

#include "test.h"

TEST(an_estimate_moves_by_its_doubt)
{
    PG_CLEANUP(pg_balance_deinit) struct pg_balance balance = {0};
    uint32_t a = pg_balance_add_estimate(&balance, (struct pg_estimate){8, 2});
    uint32_t b = pg_balance_add_estimate(&balance, (struct pg_estimate){1, 1});
    pg_balance_add_equation(&balance, &a, 1, &b, 1);
    pg_balance_solve(&balance, 10);
    assert_true(fabs(balance.estimates.items[a].value - 2) < 0.1);
    assert_true(fabs(balance.estimates.items[a].value - balance.estimates.items[b].value) < 1e-6);
}

/* Each node of a random tree is to be the sum of its two children. */
TEST(the_equations_come_to_hold)
{
    uint64_t seed = 5;
    for (uint32_t inner = 1; inner < 60; inner += 7) {
        PG_CLEANUP(pg_balance_deinit) struct pg_balance balance = {0};
        for (uint32_t i = 0; i <= 2 * inner; i++)
            pg_balance_add_estimate(&balance, (struct pg_estimate){(double)(1 + random_next(&seed) % 1000),
                                                                   1 / (double)(1 + random_next(&seed) % 8)});
        for (uint32_t i = 0; i < inner; i++)
            pg_balance_add_equation(&balance, &i, 1, (const uint32_t[]){2 * i + 1, 2 * i + 2}, 2);
        pg_balance_solve(&balance, 500);
        const struct pg_estimate *all = balance.estimates.items;
        for (size_t i = 0; i < inner; i++)
            assert_true(fabs((all[2 * i + 1].value + all[2 * i + 2].value) / all[i].value - 1) < 1e-3);
    }
}

TEST_MAIN(cmocka_unit_test(an_estimate_moves_by_its_doubt), cmocka_unit_test(the_equations_come_to_hold))
