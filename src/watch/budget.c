#include "watch/budget.h"

#include <math.h>

static const double least_allowance = 25e6;
static const double attachings_per_allowance = 4, readings_per_allowance = 2;
static const double borrowed_allowances = 4;

/* Rates, as multiples of the budget's share. Without gaps, the rest of the share pays for counting and storing. */
static const double rate_without_gaps = 0.8, least_rate_with_gaps = 2, max_rate_with_gaps = 20;
static const double tolerated_fixed_cost = 0.3;

static const double rate_per_fixed_cost = 3;
static const double max_rate = 0.2; /* of the service's time, unless the budget itself is higher */

static const double least_telling_time = 50e6; /* of the service in a slice, from which its fixed costs are judged */
static const double max_slice_share = 0.5;     /* only a slice of an idle service costs more of the service's time */

static void set_rate(struct pg_budget *budget, double rate)
{
    budget->rate = fmin(rate, fmax(max_rate, rate_without_gaps * budget->share));
}

void pg_budget_init(struct pg_budget *budget, double percent)
{
    *budget = (struct pg_budget){.share = percent / 100, .allowance = least_allowance, .balance = least_allowance};
    set_rate(budget, rate_without_gaps * budget->share);
}

void pg_budget_earn(struct pg_budget *budget, uint64_t cpu_time)
{
    double time = (double)cpu_time, earned = budget->share * time;
    double wanted = fmax(readings_per_allowance * earned, attachings_per_allowance * budget->attaching);
    budget->allowance = fmax(fmax(wanted, least_allowance), 0.99 * budget->allowance);
    budget->balance = fmin(budget->balance + earned, budget->allowance);
    if (!budget->is_sampling) {
        budget->unsampled = fmin(budget->unsampled + time, 2 * borrowed_allowances * budget->allowance / budget->share);
        return;
    }
    budget->purse = fmin(budget->purse + earned, budget->allowance);
    budget->slice_cpu_time += time;
    budget->unweighed.cpu_time += time;
}

void pg_budget_spend(struct pg_budget *budget, uint64_t by_rate, uint64_t fixed)
{
    double cost = (double)(by_rate + fixed);
    budget->balance -= cost;
    if (!budget->is_sampling)
        return;
    budget->purse -= cost;
    budget->slice_fixed += (double)fixed;
    budget->unweighed.cost += cost;
}

bool pg_budget_may_start(const struct pg_budget *budget, bool is_new_service)
{
    return budget->balance >= (is_new_service ? -borrowed_allowances * budget->allowance : 0);
}

void pg_budget_start_slice(struct pg_budget *budget, uint64_t cost)
{
    budget->is_sampling = true;
    budget->attaching = (double)cost;
    budget->allowance = fmax(budget->allowance, attachings_per_allowance * budget->attaching);
    budget->purse = budget->allowance;
    budget->balance -= budget->attaching;
    budget->slice_cpu_time = budget->slice_fixed = budget->unweighed.cpu_time = 0;
    budget->unweighed.cost = budget->attaching;
}

bool pg_budget_must_stop(const struct pg_budget *budget)
{
    double time = budget->slice_cpu_time;
    return budget->purse < 0 || (budget->rate < budget->share && time >= least_telling_time &&
                                 budget->slice_fixed > fmax(budget->share * time, budget->allowance / 8));
}

void pg_budget_end_slice(struct pg_budget *budget)
{
    budget->is_sampling = false;
    if (budget->slice_cpu_time < least_telling_time)
        return;
    double share = budget->share, fixed = budget->slice_fixed / budget->slice_cpu_time;
    if (fixed < tolerated_fixed_cost * share)
        set_rate(budget, rate_without_gaps * share - fixed);
    else
        set_rate(budget,
                 fmin(fmax(rate_per_fixed_cost * fixed, least_rate_with_gaps * share), max_rate_with_gaps * share));
}

/* The samples stand for little more of a gap than their cost took to repay. The rest waits for later samples. */
double pg_budget_weigh(struct pg_budget *budget)
{
    double sampled = budget->unweighed.cpu_time;
    if (sampled <= 0)
        return 1;
    double most = fmin(1.25 * budget->unweighed.cost, max_slice_share * sampled) / budget->share;
    double added = fmin(budget->unsampled, fmax(most - sampled, 0));
    budget->unsampled -= added;
    budget->unweighed.cpu_time = budget->unweighed.cost = 0;
    return 1 + added / sampled;
}
