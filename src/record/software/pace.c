#include "record/software/pace.h"

#include <math.h>

/* The plan for a budget rests on these costs, in nanoseconds, which are those of a virtual machine. What the ticks
 * really cost then decides how many of them are used. */
static const double planned_tick_cost = 130000, planned_burst_cost = 90000;
static const double stack_cost_factor = 4; /* for a burst with a call stack */

static const double default_overhead = 10;   /* percent */
static const double usual_ticks = 700;       /* each second, so that a process which lives for 2 ms gets one */
static const double max_ticks = 5000;        /* beyond this, the interrupts would leave a thread little time to run */
static const double max_bursts_per_tick = 4; /* for a frequency, as long as there can be more ticks instead */
static const double unlimited_spread = 16;   /* without a budget, a window is this many times as long as its bursts */
static const double max_return_factor = 4, max_cpu_periods = 6;

/* Durations are in the emulator's unit. Code with too few branches for the first limit gets shorter bursts. */
static const double max_burst_duration = 4000, max_window = 100000;
static const double max_loss = 1.0 / 40; /* windows are kept so short that at most this part is cut off for good */

enum {
    MIN_TELLING_BRANCHES = 8, /* a window that is cut off sooner would have been at any length */
    MAX_WEIGHT = 12,
    USUAL_BRANCHES = 100, /* these two steady the average until there is one */
    USUAL_DURATION = 1600,
    SMOOTHING = 64,                /* ticks that the recent averages reach back over */
    MAX_COST = 2 * PG_MILLISECOND, /* a tick that cost more met with something that will not happen again */
    CACHE_COST_DIVISOR = 4,        /* refilling the caches costs the program this part of our time again */
};

/* However much the ticks cost, at least this share of them is used. With --overhead the share is tiny, so the budget
 * holds. Without it the share is larger, so the default budget is exceeded before the samples become too few. */
static const double min_share_if_given = 1.0 / 64, min_share_by_default = 1.0 / 12;

/* A small budget goes further with fewer ticks and more bursts from each, so the rate falls faster than the budget. */
static double affordable_ticks(double overhead)
{
    return usual_ticks * pow(PG_MIN(overhead / default_overhead, 1), 1.5);
}

void pg_pace_init(struct pg_pace *pace, const struct pg_record_options *options)
{
    double overhead = options->overhead > 0 ? options->overhead : options->frequency ? 0 : default_overhead;
    double ticks = overhead > 0 ? affordable_ticks(overhead) : max_ticks, bursts;
    if (options->frequency) {
        double frequency = (double)options->frequency;
        ticks = PG_MIN(ticks, PG_MAX(PG_MIN(frequency, usual_ticks), frequency / max_bursts_per_tick));
        bursts = (double)options->frequency / ticks;
    } else {
        bursts = 1 + (overhead / 100 * (double)PG_SECOND / ticks - planned_tick_cost) / planned_burst_cost;
        bursts /= options->stacks ? stack_cost_factor : 1;
    }

    /* The period is slightly off the round number, so that the ticks do not fall in step with a program's own timer. */
    *pace = (struct pg_pace){.frequency = (uint64_t)ceil(ticks * (options->frequency ? bursts : PG_MAX(bursts, 1))),
                             .period = (uint64_t)(0.997 * (double)PG_SECOND / ticks),
                             .min_bursts = options->frequency ? bursts : 1,
                             .max_bursts = bursts,
                             .has_fixed_rate = options->frequency,
                             .spread = overhead > 0 ? 1 : unlimited_spread,
                             .possible_spread = (unsigned)unlimited_spread,
                             .budget = overhead / 100,
                             .min_share = options->overhead > 0 ? min_share_if_given : min_share_by_default,
                             .cpu_periods = 1};
    pace->first_tick = pace->period;
}

void pg_pace_note_cpu_time(struct pg_pace *pace, uint64_t time)
{
    double periods = (double)time / (double)pace->period / (double)(pg_pace_ticks(pace) + 1);
    pace->cpu_periods = PG_MAX(PG_MIN(periods, max_cpu_periods), 1);
}

double pg_pace_share(const struct pg_pace *pace)
{
    double left = pace->budget * pace->cpu_periods * (double)pace->period - (double)pace->tick_cost,
           wanted = (double)pace->use_cost;
    return pace->budget <= 0 || left >= wanted ? 1 : PG_MAX(left / PG_MAX(wanted, 1), pace->min_share);
}

unsigned pg_pace_affordable_weight(const struct pg_pace *pace)
{
    double affordable = pace->budget > 0 ? (double)(pace->tick_cost + pace->use_cost) / pace->budget : 0;
    return (unsigned)PG_MAX(PG_MIN(ceil(affordable / (double)pace->period), (double)MAX_WEIGHT), 1);
}

/* The kernel counts the return from a system call as user time, but ticks there start no window. All others make up for
 * that alike, so that the rate holds for the user time that people see. */
static double return_factor(const struct pg_pace *pace)
{
    double at_return = (double)pace->outcomes[PG_TICK_AT_RETURN];
    return PG_MIN(1 + at_return / PG_MAX((double)pg_pace_ticks(pace) - at_return, 1), max_return_factor);
}

/* The part of a window that is lost grows in proportion to its length. */
static double longest_window(const struct pg_pace *pace, double duration)
{
    double usual = duration / (double)(pace->outcomes[PG_TICK_USED] + 1);
    return usual * duration * max_loss / (double)PG_MAX(pace->lost_duration, 1);
}

struct pg_burst_window pg_pace_window(const struct pg_pace *pace, unsigned weight)
{
    double duration = (double)(pace->duration + USUAL_DURATION);
    double per_branch = duration / (double)(pace->branches + USUAL_BRANCHES);
    double burst_branches = floor(PG_MAX(PG_MIN(max_burst_duration / per_branch, (double)PG_BURST_BRANCHES), 2));

    /* The lengths from here on are counted in bursts. */
    double burst = burst_branches * per_branch;
    double longest = longest_window(pace, duration) / burst;
    double least = pace->min_bursts * return_factor(pace);
    double most =
        pace->has_fixed_rate ? least : PG_MAX(pace->max_bursts * pace->cpu_periods * return_factor(pace), least);
    double bursts = PG_MAX(PG_MIN(longest, most), least) * weight;
    double spread = PG_MIN(pace->spread, (double)pace->possible_spread);
    double length = PG_MAX(PG_MIN(PG_MIN(longest, max_window / burst), most * spread), bursts);
    return (struct pg_burst_window){.length = (uint32_t)PG_MIN(length * burst, max_window),
                                    .burst_branches = (uint32_t)burst_branches,
                                    .stride = burst_branches * (length / bursts)};
}

struct pg_burst_window pg_pace_resumed_window(struct pg_pace *pace, pid_t tid)
{
    struct pg_burst_window window = pg_pace_window(pace, 1);
    window.length = 0;
    for (size_t i = 0; i < PG_PACE_CUT_OFF_PARTS && !window.length; i++)
        window.length = pace->cut_off[tid % PG_PACE_THREAD_SLOTS][i];
    window.is_resumed = true;
    return window;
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

static bool was_cut_short(struct pg_burst_window window, const struct pg_bursts *bursts)
{
    return bursts->end > PG_RUN_AT_LIMIT && bursts->duration < window.length;
}

void pg_pace_count_window(struct pg_pace *pace, pid_t tid, struct pg_burst_window window,
                          const struct pg_bursts *bursts)
{
    bool is_blocked = was_cut_short(window, bursts) && bursts->branches < 2;
    pg_pace_count(pace, window.is_resumed ? PG_TICK_AT_RETURN : is_blocked ? PG_TICK_BLOCKED : PG_TICK_USED, 1);
    pg_pace_count_length(pace, tid, window, bursts);
}

void pg_pace_count_length(struct pg_pace *pace, pid_t tid, struct pg_burst_window window,
                          const struct pg_bursts *bursts)
{
    bool is_cut_short = was_cut_short(window, bursts);
    if (bursts->branches >= MIN_TELLING_BRANCHES)
        pace->lost_duration += window.is_resumed ? -(int64_t)bursts->duration
                               : is_cut_short    ? window.length - bursts->duration
                                                 : 0;

    /* What this window left undone takes the place of the part that it took up, or a free one. */
    atomic_uint *parts = pace->cut_off[tid % PG_PACE_THREAD_SLOTS];
    uint32_t taken_up = window.is_resumed ? window.length : 0;
    uint32_t rest = bursts->end == PG_RUN_AT_SYSCALL ? window.length - bursts->duration : 0;
    for (size_t i = 0; i < PG_PACE_CUT_OFF_PARTS && taken_up != rest; i++)
        if (atomic_compare_exchange_strong(&parts[i], &(unsigned){taken_up}, rest))
            break;
    pace->duration += bursts->duration;
    pace->branches += bursts->branches;
}

/* Two workers may update at once, and the average then misses one of the values. */
static void update_average(atomic_uint_least64_t *average, uint64_t value)
{
    *average = (*average * (SMOOTHING - 1) + PG_MIN(value, MAX_COST)) / SMOOTHING;
}

void pg_pace_charge(struct pg_pace *pace, uint64_t tick_cost, uint64_t use_cost)
{
    use_cost += use_cost / CACHE_COST_DIVISOR;
    pace->cost += tick_cost + use_cost;
    update_average(&pace->tick_cost, tick_cost);
    if (use_cost)
        update_average(&pace->use_cost, use_cost);
}
