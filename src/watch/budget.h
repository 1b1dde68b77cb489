/* When to sample, so that a service loses no more than a share of its CPU time.
 *
 * Sampling has costs that no rate lowers: each context switch of a sampled thread takes longer, and so does each new
 * thread. For a server that sleeps between short requests, those alone are several times the usual budget. So the
 * watcher attaches only for a *slice* at a time, and the service runs untouched between two slices.
 *
 * The service's CPU time earns credit, and sampling spends it. A slice may spend an allowance beyond what it earns, and
 * the next one starts when that is repaid. If the fixed costs turn out small, the rate is set so low that a slice pays
 * for itself, and there are no gaps. Otherwise the rate is high, so that most of the cost buys samples.
 *
 * All times are in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pg_budget {
    double share;     /* of the service's CPU time that sampling may cost */
    double rate;      /* the share that the next slice's sampler is to aim at */
    double allowance; /* it grows if attaching is costly, or the service earns much between two readings */
    double balance;   /* all that was earned, less all that was spent; it saves up no more than the allowance */
    double unsampled; /* the service's CPU time in gaps that no samples stand for yet */

    bool is_sampling;
    double attaching; /* what the latest slice cost to start */
    double purse;     /* what the slice may still spend */
    struct {
        double cpu_time, cost;
    } unweighed;                        /* since the latest call of pg_budget_weigh */
    double slice_cpu_time, slice_fixed; /* of the service, and the fixed costs */
};

void pg_budget_init(struct pg_budget *budget, double percent);

/* Counts CPU time that the service has used. */
void pg_budget_earn(struct pg_budget *budget, uint64_t cpu_time);

/* Counts a cost that falls with the rate, and one that does not. */
void pg_budget_spend(struct pg_budget *budget, uint64_t by_rate, uint64_t fixed);

/* A service that has just started may borrow a few slices, so that each build is sampled soon. */
bool pg_budget_may_start(const struct pg_budget *budget, bool is_new_service);

/* `cost` is that of attaching. */
void pg_budget_start_slice(struct pg_budget *budget, uint64_t cost);

/* Whether the slice has spent its allowance, or has shown that its rate is too low to be worth its fixed costs. */
bool pg_budget_must_stop(const struct pg_budget *budget);

/* Chooses the next slice's rate. */
void pg_budget_end_slice(struct pg_budget *budget);

/* The factor by which the samples since the previous call must count, to stand for the gap before their slice too. */
double pg_budget_weigh(struct pg_budget *budget);
