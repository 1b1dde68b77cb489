/* A simulated service, watched as watch.c does it. */
#include "watch/budget.h"

#include <math.h>

#include "test.h"

struct service {
    double cpus;      /* that it keeps busy */
    double fixed;     /* the share of its time that being attached costs */
    double attaching; /* nanoseconds */
};

struct outcome {
    double cpu_time, cost, by_rate, sampled;
    double weighed; /* the CPU time that the samples stand for */
};

/* A step lasts for 0.1 s. */
static void simulate(struct pg_budget *budget, struct service service, int steps, struct outcome *sum)
{
    double time = 1e8 * service.cpus, unweighed = 0;
    for (int step = 0; step < steps; step++) {
        if (!budget->is_sampling && pg_budget_may_start(budget, false)) {
            pg_budget_start_slice(budget, (uint64_t)service.attaching);
            sum->cost += service.attaching;
        }
        sum->cpu_time += time;
        pg_budget_earn(budget, (uint64_t)time);
        if (!budget->is_sampling)
            continue;
        pg_budget_spend(budget, (uint64_t)(budget->rate * time), (uint64_t)(service.fixed * time));
        sum->cost += (budget->rate + service.fixed) * time;
        sum->by_rate += budget->rate * time;
        sum->sampled += time;
        unweighed += time;
        bool ends = pg_budget_must_stop(budget) || step % 640 == 639;
        if (ends || step % 10 == 9) {
            sum->weighed += unweighed * pg_budget_weigh(budget);
            unweighed = 0;
        }
        if (ends)
            pg_budget_end_slice(budget);
    }
}

static struct outcome watch(double percent, struct service service)
{
    struct pg_budget budget;
    struct outcome sum = {0};
    pg_budget_init(&budget, percent);
    simulate(&budget, service, 360000, &sum);
    return sum;
}

TEST(a_service_that_seldom_sleeps_is_sampled_without_gaps)
{
    struct outcome sum = watch(1, (struct service){1, 0.0005, 3e6});
    assert_true(sum.sampled == sum.cpu_time);
    assert_true(sum.weighed == sum.cpu_time);
}

TEST(costly_switches_give_gaps_and_most_of_the_cost_still_buys_samples)
{
    struct outcome sum = watch(1, (struct service){0.2, 0.1, 3e6});
    assert_true(sum.sampled < sum.cpu_time / 20);
    assert_true(sum.by_rate > sum.cost / 2);
}

TEST(any_service_stays_within_the_budget_uses_it_and_is_weighed_by_its_cpu_time)
{
    uint64_t seed = 1;
    for (int i = 0; i < 30; i++) {
        double percent = 0.3 * exp2(random_below(&seed, 6));
        struct service service = {0.05 * exp2(random_below(&seed, 11)), 0.2 / exp2(random_below(&seed, 12)),
                                  1e6 * exp2(random_below(&seed, 6))};
        struct outcome sum = watch(percent, service);
        assert_in_range(1000 * sum.cost / sum.cpu_time / (percent / 100), 700, 1030);
        assert_in_range(1000 * sum.weighed / sum.cpu_time, 950, 1001);
    }
}

TEST(a_service_that_restarts_all_the_time_can_borrow_only_so_much)
{
    struct pg_budget budget;
    pg_budget_init(&budget, 1);
    int slices = 0;
    for (; slices < 1000 && pg_budget_may_start(&budget, true); slices++) {
        pg_budget_start_slice(&budget, 5000000);
        pg_budget_end_slice(&budget);
    }
    assert_in_range(slices, 10, 30);
    assert_false(pg_budget_may_start(&budget, false));
}

TEST_MAIN(cmocka_unit_test(a_service_that_seldom_sleeps_is_sampled_without_gaps),
          cmocka_unit_test(costly_switches_give_gaps_and_most_of_the_cost_still_buys_samples),
          cmocka_unit_test(any_service_stays_within_the_budget_uses_it_and_is_weighed_by_its_cpu_time),
          cmocka_unit_test(a_service_that_restarts_all_the_time_can_borrow_only_so_much))
