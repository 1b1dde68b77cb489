#include "record/software/bursts.h"

#include "base/assert.h"

/* The instructions beyond the window's end that a burst may take to complete. */
enum { MAX_OVERRUN = 4000 };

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
    struct pg_burst burst;
    burst.branch_count = burst.frame_count = 0;
    bursts->found.count = bursts->branches = bursts->instructions = 0;
    struct pg_run run = {0};
    uint32_t done = 0, owed = 0, countdown = 1 + (uint32_t)(erand48(bursts->seed) * window.burst_branches);
    while (done < window.length + (owed ? MAX_OVERRUN : 0)) {
        run = pg_emulator_run(bursts->emulator, window.length + (owed ? MAX_OVERRUN : 0) - done);
        done += run.instructions;
        if (run.end > PG_RUN_CALLED)
            break;
        if (done <= window.length) {
            bursts->branches++;
            if (!--countdown) {
                countdown = window.burst_branches;
                owed++;
            }
        }
        add_branch(&burst, run, window);
        if (owed && burst.branch_count == window.burst_branches && !would_be_dropped(bursts, run.end)) {
            keep(bursts, source, &burst);
            owed--;
        }
    }
    bursts->instructions = PG_MIN(done, window.length);
    bursts->was_blocked = run.end == PG_RUN_BLOCKED;
    if (run.end == PG_RUN_NEEDS_REGISTERS)
        return false;
    if (owed || bursts->was_blocked)
        keep(bursts, source, &burst);
    return true;
}
