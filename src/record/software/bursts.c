#include "record/software/bursts.h"

#include "base/assert.h"

/* The duration beyond the window's end that a burst may take to complete. */
enum { MAX_OVERRUN = 8000 };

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

static void add_branch(struct pg_burst *burst, struct pg_run run, struct pg_burst_window window)
{
    if (burst->branch_count == window.burst_branches)
        memmove(burst->branches, burst->branches + 1, --burst->branch_count * sizeof *burst->branches);
    burst->branches[burst->branch_count].from = run.from;
    burst->branches[burst->branch_count++].to = run.to;
}

static void keep(struct pg_bursts *bursts, struct pg_record_source source, struct pg_burst *burst)
{
    for (size_t i = 1; i < burst->branch_count; i++)
        PG_ASSERT(burst->branches[i - 1].to <= burst->branches[i].from);
    if (burst->branch_count > 1) {
        if (bursts->stacks)
            pg_code_maps_walk_stack(&bursts->maps, source, bursts->emulator, burst);
        pg_vec_push(&bursts->found, *burst);
    }
    burst->branch_count = 0;
}

/* Converters distrust a stack that was taken at a function's entry or exit, which would count against code with many
 * calls. Such a burst slides on to a later branch. */
static bool would_be_dropped(const struct pg_bursts *bursts, enum pg_run_end end)
{
    return bursts->stacks && (end == PG_RUN_CALLED || pg_emulator_is_near_return(bursts->emulator));
}

bool pg_bursts_take(struct pg_bursts *bursts, struct pg_record_source source, struct pg_burst_window window)
{
    PG_ASSERT(window.burst_branches >= 2 && window.burst_branches <= PG_BURST_BRANCHES);
    PG_ASSERT(window.stride >= window.burst_branches);
    struct pg_burst burst;
    burst.branch_count = burst.frame_count = 0;
    bursts->found.count = bursts->branches = 0;
    struct pg_run run = {0};
    double mark = erand48(bursts->seed) * window.stride; /* the number of the next marked branch */
    uint32_t done = 0, marks = 0, owed = 0;
    for (uint32_t limit; done < (limit = window.length + (owed ? MAX_OVERRUN : 0));) {
        run = pg_emulator_run(bursts->emulator, limit - done);
        done += run.duration;
        if (run.end > PG_RUN_CALLED)
            break;
        if (done <= window.length && ++bursts->branches > mark) {
            mark += window.stride;
            marks++, owed++;
        }
        if (owed || mark - bursts->branches < window.burst_branches)
            add_branch(&burst, run, window);
        else
            burst.branch_count = 0;
        if (owed && burst.branch_count == window.burst_branches && !would_be_dropped(bursts, run.end)) {
            keep(bursts, source, &burst);
            owed--;
        }
    }
    bursts->duration = PG_MIN(done, window.length);
    bursts->end = run.end;
    bool is_cut_short = run.end > PG_RUN_AT_LIMIT;
    if (run.end == PG_RUN_NEEDS_REGISTERS)
        return false;
    if (owed || is_cut_short)
        keep(bursts, source, &burst);
    PG_ASSERT(bursts->found.count <= marks + is_cut_short);
    return true;
}
