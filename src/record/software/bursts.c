#include "record/software/bursts.h"

#include "base/assert.h"
#include "os/clock.h"

/* The duration beyond a window's end in which its last branch must come. */
enum { MAX_OVERRUN = 20000 };

struct pg_error *pg_bursts_init(struct pg_bursts *bursts, bool stacks, uint32_t seed)
{
    bursts->stacks = stacks;
    memcpy(bursts->seed + 1, &seed, sizeof seed);
    return pg_emulator_create(&bursts->emulator);
}

void pg_bursts_deinit(struct pg_bursts *bursts)
{
    pg_emulator_destroy(bursts->emulator);
    pg_code_maps_deinit(&bursts->maps);
    free(bursts->found.items);
}

struct open_window {
    uint32_t length;
    double stride, mark; /* branch number n, counted from 0, is marked if the mark is from n up to n + 1 */
};

/* The state of one call of pg_bursts_take. */
struct taking {
    struct pg_bursts *bursts;
    struct pg_record_source source;
    uint64_t period;
    struct {
        uint64_t from, to;
    } recent[PG_BURST_BRANCHES]; /* a ring of the latest branches */
    uint32_t walked_at;          /* the number of branches at the latest walk of the stack */
    uint32_t open_count;
    struct open_window open[PG_MAX_WINDOWS_AT_ONCE];
};

static void add_stack(struct taking *taking, struct pg_burst *burst)
{
    struct pg_bursts *bursts = taking->bursts;
    if (taking->walked_at == bursts->branches) {
        burst->frame_count = burst[-1].frame_count;
        memcpy(burst->frames, burst[-1].frames, burst->frame_count * sizeof *burst->frames);
        return;
    }
    uint64_t started = pg_own_cpu_time();
    pg_code_maps_walk_stack(&bursts->maps, taking->source, bursts->emulator, burst);
    bursts->walking_time += pg_own_cpu_time() - started;
    taking->walked_at = bursts->branches;
}

/* Makes a burst of at most `count` of the latest branches. */
static void add_burst(struct taking *taking, uint32_t count)
{
    struct pg_bursts *bursts = taking->bursts;
    count = PG_MIN(count, bursts->branches);
    if (count < 2)
        return;
    pg_vec_reserve(&bursts->found, bursts->found.count + 1);
    struct pg_burst *burst = &bursts->found.items[bursts->found.count++];
    burst->period = taking->period;
    burst->branch_count = count;
    burst->frame_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t at = (bursts->branches - count + i) % PG_BURST_BRANCHES;
        burst->branches[i].from = taking->recent[at].from;
        burst->branches[i].to = taking->recent[at].to;
        PG_ASSERT(!i || burst->branches[i - 1].to <= burst->branches[i].from);
    }
    if (bursts->stacks)
        add_stack(taking, burst);
}

/* Makes the bursts of the marks that lie at most `ahead` branches after the latest branch. */
static void reach_marks(struct taking *taking, struct open_window *window, uint32_t ahead)
{
    uint32_t branches = taking->bursts->branches;
    while (window->mark < branches + ahead) {
        add_burst(taking, PG_BURST_BRANCHES - (PG_MAX((uint32_t)window->mark + 1, branches) - branches));
        window->mark += window->stride;
    }
}

static void close_window(struct taking *taking, struct open_window *window)
{
    struct pg_bursts *bursts = taking->bursts;
    reach_marks(taking, window, PG_BURST_BRANCHES - 2);
    bursts->expected += bursts->branches < 2 ? 0 : (bursts->branches + PG_BURST_BRANCHES - 3) / window->stride;
    *window = taking->open[--taking->open_count];
}

/* Converters distrust a stack that was taken at a function's entry or exit, which would count against code with many
 * calls. */
static bool would_be_dropped(const struct pg_bursts *bursts, enum pg_run_end end)
{
    return bursts->stacks && (end == PG_RUN_CALLED || pg_emulator_is_near_return(bursts->emulator));
}

static void note_branch(struct taking *taking, const struct pg_run *run)
{
    struct pg_bursts *bursts = taking->bursts;
    taking->recent[bursts->branches % PG_BURST_BRANCHES].from = run->from;
    taking->recent[bursts->branches++ % PG_BURST_BRANCHES].to = run->to;
    for (uint32_t i = taking->open_count; i--;) {
        struct open_window *window = &taking->open[i];
        bool has_ended = bursts->duration > window->length;
        if (!has_ended && window->mark >= bursts->branches)
            continue;
        if (would_be_dropped(bursts, run->end))
            return;
        if (has_ended)
            close_window(taking, window);
        else
            reach_marks(taking, window, 0);
    }
}

void pg_bursts_take(struct pg_bursts *bursts, struct pg_record_source source, const struct pg_burst_window *window)
{
    struct taking taking = {.bursts = bursts, .source = source, .period = window->period};
    uint32_t limit = 0;
    for (const struct pg_weighted_window *each = window->windows; each < window->windows + window->count; each++) {
        double stride = (double)window->period / each->weight;
        taking.open[taking.open_count++] = (struct open_window){each->length, stride, erand48(bursts->seed) * stride};
        limit = PG_MAX(limit, each->length + MAX_OVERRUN);
    }
    bursts->found.count = bursts->branches = bursts->duration = 0;
    bursts->walking_time = 0;
    bursts->expected = 0;
    bursts->last_run = (struct pg_run){.end = PG_RUN_AT_LIMIT};
    while (taking.open_count && bursts->duration < limit) {
        struct pg_run run = pg_emulator_run(bursts->emulator, limit - bursts->duration);
        bursts->duration += run.duration;
        if (run.end > PG_RUN_CALLED) {
            bursts->last_run = run;
            break;
        }
        note_branch(&taking, &run);
    }
    while (taking.open_count)
        close_window(&taking, &taking.open[0]);
}
