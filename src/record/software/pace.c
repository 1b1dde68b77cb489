#include "record/software/pace.h"

#include <math.h>

#include "base/lock.h"
#include "os/clock.h"
#include "record/software/timing.h"

/* The budget. Costs are in nanoseconds. */
static const double default_overhead = 5; /* percent */
static const double planned_share = 0.9;  /* of the budget; the rest covers the errors of the estimates */
static const double least_share = 0.3;    /* of the budget goes to windows, whatever else costs */
static const double repaying_time = 2e9;  /* an excess, such as the cost of starting, is saved within about this time */
static const double cache_cost = 0.25;    /* refilling its caches costs the program this part of our time again */
static const double max_cost = 2e6;       /* a tick that cost more met with something that will not happen again */

/* Rates, for each second of user time. The first three hold at the default budget, and fall with a smaller one. */
static const double usual_ticks = 250, usual_samples = 5000, usual_samples_with_stacks = 1000;
static const double max_ticks = 2000, samples_per_tick = 8; /* for a rate that the user has given */
static const double max_period_factor = 3;                  /* by which the best period may be off the planned one */

/* The factors by which the rate of samples may be off. */
static const double usual_tolerance = 4, tolerance_with_stacks = 1.5, tolerance_if_given = 1.2;

/* Durations, in the unit of timing.h. A profile gains much from windows up to the good length, which holds some 2,000
 * branches of ordinary code, and little beyond it. */
static const double first_length = 16000, good_length = 32000, max_length = 200000, min_length = 800;

/* A window is shorter than the good length only if it would outlast a worker's turn on the CPU. It is longer only if it
 * costs little, and little for each branch. In code that misses the cache, more ticks are the better buy. */
static const double max_window_cost = 600000, cheap_window_cost = 200000, cheap_branch_cost = 200;

static const double usual_branch_duration = 20;

static const double tolerated_loss = 0.02; /* the part of all windows that may stay cut off */

enum { MIN_TELLING_BRANCHES = 8 }; /* a window that is blocked sooner would have been at any length */

static double clamp(double value, double least, double most)
{
    return fmin(fmax(value, least), most);
}

static void update_average(double *average, double value)
{
    *average += (value - *average) / 8;
}

static double usual_branches_in(double time)
{
    return time / PG_NANOSECONDS_PER_UNIT / usual_branch_duration;
}

void pg_pace_init(struct pg_pace *pace, const struct pg_record_options *options)
{
    double overhead = options->overhead > 0 ? options->overhead : options->frequency ? 0 : default_overhead;
    double scale = overhead > 0 ? overhead / default_overhead : INFINITY;
    double ticks = fmin(usual_ticks * scale, max_ticks), frequency = (double)options->frequency;
    if (options->frequency)
        ticks = fmin(ticks, fmax(fmin(frequency, usual_ticks), frequency / samples_per_tick));
    else
        frequency = ceil((options->stacks ? usual_samples_with_stacks : usual_samples) * fmin(scale, 4));

    /* The period is slightly off the round number, so that the ticks do not fall in step with a program's own timer. */
    double period = 0.997 * (double)PG_SECOND / ticks;
    *pace = (struct pg_pace){.frequency = (uint64_t)frequency,
                             .period = (uint64_t)period,
                             .first_tick = (uint64_t)period,
                             .budget = overhead / 100,
                             .tolerance = options->frequency ? tolerance_if_given
                                          : options->stacks  ? tolerance_with_stacks
                                                             : usual_tolerance,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .tick_time = period,
                             .use_cost = cheap_window_cost,
                             .branches = first_length / usual_branch_duration,
                             .affordable_length = first_length,
                             .uncut_length = max_length,
                             .sample_period = (uint64_t)ceil(usual_branches_in((double)PG_SECOND / frequency)),
                             .counted_time = period,
                             .counted_samples = usual_branches_in(period)};
}

void pg_pace_note_cpu_time(struct pg_pace *pace, uint64_t time)
{
    PG_HOLD_LOCK(&pace->lock);
    pace->cpu_per_user_time = (double)time / (double)(pace->user_time + pace->period);
}

/* The part of the program's user time that ticks and windows may take now. */
static double available_share(const struct pg_pace *pace)
{
    double planned = planned_share * pace->budget * fmax(pace->cpu_per_user_time, 1);
    double excess = fmax((double)pace->cost - planned * (double)pace->user_time, 0);
    return fmax(planned - excess / repaying_time, least_share * pace->budget);
}

/* The user time from one used tick to the next that the budget pays for. */
static double affordable_interval(const struct pg_pace *pace)
{
    double share = fmax(available_share(pace) - pace->tick_cost / pace->tick_time, least_share * pace->budget);
    return pace->budget > 0 ? pace->use_cost * (1 + cache_cost) / share : 0;
}

uint64_t pg_pace_best_period(struct pg_pace *pace)
{
    PG_HOLD_LOCK(&pace->lock);
    if (pace->budget <= 0)
        return pace->period;
    double period = (pace->tick_cost + pace->use_cost * (1 + cache_cost)) / available_share(pace);
    return (uint64_t)clamp(period, (double)pace->period / max_period_factor, (double)pace->period * max_period_factor);
}

uint64_t pg_pace_select(struct pg_pace *pace, uint64_t time)
{
    PG_HOLD_LOCK(&pace->lock);
    pace->user_time += time;
    update_average(&pace->tick_time, (double)time);
    double interval = affordable_interval(pace);
    if ((double)time >= interval)
        return time;
    pace->unused_time += (double)time;
    if (pace->unused_time < interval) {
        pace->outcomes[PG_TICK_SKIPPED]++;
        return 0;
    }
    pace->unused_time -= interval;
    return (uint64_t)interval;
}

static struct pg_cut_windows *cut_at(struct pg_pace *pace, uint64_t after_call)
{
    return &pace->cut[after_call % PG_COPY_PAGE_SIZE % PG_PACE_CALL_SITES];
}

void pg_pace_window(struct pg_pace *pace, uint64_t left_call, uint64_t time, struct pg_burst_window *ret)
{
    PG_HOLD_LOCK(&pace->lock);
    ret->time = time;
    ret->period = pace->sample_period;
    ret->is_resumed = left_call;
    if (left_call) {
        struct pg_cut_windows *cut = cut_at(pace, left_call);
        memcpy(ret->windows, cut->windows, cut->count * sizeof *cut->windows);
        ret->count = cut->count;
        cut->count = 0;
    } else {
        double length = floor(fmin(pace->affordable_length, pace->uncut_length));
        ret->windows[0] =
            (struct pg_weighted_window){(uint32_t)length, (double)time / (length * PG_NANOSECONDS_PER_UNIT)};
        ret->count = 1;
    }
}

void pg_pace_count(struct pg_pace *pace, enum pg_tick_outcome outcome, uint64_t ticks)
{
    if (ticks)
        pace->outcomes[outcome] += ticks;
}

uint64_t pg_pace_ticks(const struct pg_pace *pace)
{
    uint64_t ticks = 0;
    for (size_t i = 0; i < PG_TICK_OUTCOMES; i++)
        ticks += pace->outcomes[i];
    return ticks;
}

static enum pg_tick_outcome outcome_of(const struct pg_burst_window *window, const struct pg_bursts *bursts)
{
    enum pg_run_end end = bursts->last_run.end;
    if (window->is_resumed)
        return PG_TICK_AT_RETURN;
    if (end >= PG_RUN_NEEDS_REGISTERS && bursts->duration < window->windows[0].length / 2)
        return PG_TICK_NEEDS_REGISTERS;
    return end > PG_RUN_AT_LIMIT && bursts->branches < 2 ? PG_TICK_BLOCKED : PG_TICK_USED;
}

/* Keeps what a system call has cut off the windows. Returns the user time that all missing parts stand for. */
static double keep_rests(struct pg_pace *pace, const struct pg_burst_window *window, const struct pg_bursts *bursts)
{
    struct pg_cut_windows *cut = cut_at(pace, bursts->last_run.to);
    double missing = 0;
    for (const struct pg_weighted_window *each = window->windows; each < window->windows + window->count; each++) {
        struct pg_weighted_window rest = {each->length - PG_MIN(bursts->duration, each->length), each->weight};
        missing += rest.length * rest.weight * PG_NANOSECONDS_PER_UNIT;
        if (rest.length && bursts->last_run.end == PG_RUN_AT_SYSCALL && cut->count < PG_LENGTH(cut->windows))
            cut->windows[cut->count++] = rest;
    }
    return missing;
}

/* Each loss shortens the windows, and resuming a window undoes that. They grow by the tolerated loss at each tick. */
static void adjust_uncut_length(struct pg_pace *pace, const struct pg_burst_window *window,
                                const struct pg_bursts *bursts, double missing)
{
    enum pg_run_end end = bursts->last_run.end;
    bool is_telling = end == PG_RUN_AT_SYSCALL || (end == PG_RUN_BLOCKED && bursts->branches >= MIN_TELLING_BRANCHES);
    double lost = is_telling ? missing : 0;
    for (size_t i = 0; window->is_resumed && i < window->count; i++)
        lost -= window->windows[i].length * window->windows[i].weight * PG_NANOSECONDS_PER_UNIT;
    double change = (window->is_resumed ? 0 : tolerated_loss) - lost / (double)window->time;
    double length = lost > 0 ? fmin(pace->uncut_length, 2 * pace->affordable_length) : pace->uncut_length;
    pace->uncut_length = clamp(length * exp(change / 2), min_length, max_length);
}

/* Call stacks may take only a third of the budget. */
static void adjust_sample_period(struct pg_pace *pace)
{
    double rate = (double)pace->frequency / (double)PG_SECOND;
    if (pace->budget > 0 && pace->walks)
        rate = fmin(rate, pace->budget * fmax(pace->cpu_per_user_time, 1) / 3 / pace->walk_cost);
    double wanted = ceil(pace->counted_samples / pace->counted_time / rate), now = (double)pace->sample_period;
    if (wanted > now * pace->tolerance || wanted < now / pace->tolerance)
        pace->sample_period = (uint64_t)wanted;
}

void pg_pace_count_window(struct pg_pace *pace, const struct pg_burst_window *window, const struct pg_bursts *bursts)
{
    PG_HOLD_LOCK(&pace->lock);
    pace->outcomes[outcome_of(window, bursts)]++;
    adjust_uncut_length(pace, window, bursts, keep_rests(pace, window, bursts));
    update_average(&pace->branches, bursts->branches);
    double walking_time = fmin((double)bursts->walking_time, max_cost);
    update_average(&pace->walking_time, walking_time);
    if (bursts->walking_time) {
        pace->walks += bursts->found.count;
        pace->walk_cost += (walking_time - pace->walk_cost * (double)bursts->found.count) / (double)(pace->walks + 100);
    }
    pace->counted_time += (double)window->time;
    pace->counted_samples += bursts->expected * (double)window->period;
    adjust_sample_period(pace);
}

void pg_pace_charge(struct pg_pace *pace, uint64_t tick_cost, uint64_t use_cost)
{
    PG_HOLD_LOCK(&pace->lock);
    uint64_t cost = tick_cost + (uint64_t)((double)use_cost * (1 + cache_cost));
    pace->cost += cost;
    pace->charged += cost;
    update_average(&pace->tick_cost, fmin((double)tick_cost, max_cost));
    if (!use_cost)
        return;
    update_average(&pace->use_cost, fmin((double)use_cost, max_cost));

    double wanted = pace->affordable_length < good_length ? max_window_cost
                                                          : fmin(cheap_window_cost, cheap_branch_cost * pace->branches);
    double factor = pow(clamp(wanted / fmax(pace->use_cost - pace->walking_time, 1), 0.25, 4), 1.0 / 16);

    /* It stays near the length that is in use, since only the cost of that length is known. */
    double most = clamp(2 * pace->uncut_length, good_length, max_length);
    pace->affordable_length = clamp(pace->affordable_length * factor, first_length / 4, most);
}
