#include "record/software/pace.h"

enum {
    DEFAULT_OVERHEAD = 10,   /* percent */
    TICKS_PER_PERCENT = 100, /* each second; a tick costs about 0.1 ms in a virtual machine, and less elsewhere */
    MAX_TICKS = 5000,        /* each second; beyond this, the interrupts would leave a thread little time to run */
    MAX_BURST_INSTRUCTIONS = 2000,
    MAX_WINDOW = 50000,
    SMOOTHING = 128,               /* ticks that the recent averages reach back over */
    MAX_COST = 2 * PG_MILLISECOND, /* a tick that cost more met with something that will not happen again */
    USUAL_BRANCHES = 100,          /* these two steady the average until there is one */
    USUAL_INSTRUCTIONS = 800,
};

static const double min_share = 1.0 / 16;

void pg_pace_init(struct pg_pace *pace, const struct pg_record_options *options)
{
    double overhead = options->overhead > 0 ? options->overhead : options->frequency ? 0 : DEFAULT_OVERHEAD;
    double frequency = options->frequency ? (double)options->frequency : overhead * TICKS_PER_PERCENT;
    double ticks = PG_MIN(frequency, MAX_TICKS);
    if (overhead > 0)
        ticks = PG_MIN(ticks, overhead * TICKS_PER_PERCENT);

    /* Slightly off the round number, so that the ticks do not fall in step with a program's own timer. */
    *pace = (struct pg_pace){.frequency = (uint64_t)frequency,
                             .period = (uint64_t)(0.997 * PG_SECOND / ticks),
                             .samples_per_tick = frequency / ticks,
                             .budget = overhead / 100};
}

double pg_pace_share(const struct pg_pace *pace)
{
    double left = pace->budget * (double)pace->period - (double)pace->tick_cost, wanted = (double)pace->use_cost;
    return pace->budget <= 0 || left >= wanted ? 1 : PG_MAX(left / PG_MAX(wanted, 1), min_share);
}

uint64_t pg_pace_affordable_period(const struct pg_pace *pace)
{
    double affordable = pace->budget > 0 ? (double)(pace->tick_cost + pace->use_cost) / pace->budget : 0;
    return PG_MAX(pace->period, (uint64_t)affordable);
}

struct pg_burst_window pg_pace_window(const struct pg_pace *pace, unsigned weight)
{
    double per_branch = (double)(pace->instructions + USUAL_INSTRUCTIONS) / (double)(pace->branches + USUAL_BRANCHES);
    double burst = PG_MAX(PG_MIN(MAX_BURST_INSTRUCTIONS / per_branch, PG_BURST_BRANCHES), 2);
    double length = burst * per_branch * pace->samples_per_tick * weight;
    return (struct pg_burst_window){.length = (uint32_t)PG_MIN(length, MAX_WINDOW), .burst_branches = (uint32_t)burst};
}

void pg_pace_count(struct pg_pace *pace, enum pg_tick_outcome outcome, uint64_t ticks)
{
    if (ticks && outcome != PG_TICK_IN_KERNEL)
        pace->outcomes[outcome] += ticks;
}

uint64_t pg_pace_ticks(const struct pg_pace *pace)
{
    uint64_t ticks = 0;
    for (size_t i = 0; i < PG_TICK_OUTCOMES; i++)
        ticks += pace->outcomes[i];
    return ticks;
}

void pg_pace_count_window(struct pg_pace *pace, const struct pg_bursts *bursts)
{
    pg_pace_count(pace, bursts->was_blocked && !bursts->found.count ? PG_TICK_BLOCKED : PG_TICK_USED, 1);
    pace->instructions += bursts->instructions;
    pace->branches += bursts->branches;
}

/* Two workers may update at once, and the average then misses one of the values. */
static void update_average(atomic_uint_least64_t *average, uint64_t value)
{
    *average = (*average * (SMOOTHING - 1) + PG_MIN(value, MAX_COST)) / SMOOTHING;
}

void pg_pace_charge(struct pg_pace *pace, uint64_t tick_cost, uint64_t use_cost)
{
    pace->cost += tick_cost + use_cost;
    update_average(&pace->tick_cost, tick_cost);
    if (use_cost)
        update_average(&pace->use_cost, use_cost);
}
