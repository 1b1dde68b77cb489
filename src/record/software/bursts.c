/* A timer favours slow code, and hardware counts branches. So each stop looks through a window of a fixed number of
 * instructions, and a burst starts at every Nth taken branch of these windows, where N is their average so far. */
#include "record/software/bursts.h"

/* In instructions. A burst that starts inside the window may run on to the limit. */
enum { WINDOW = 1000, LIMIT = 20000 };

/* Steadies the average until there is one. */
enum { USUAL_BRANCHES = WINDOW / 10 };

static void emit(struct pg_bursts *bursts, struct pg_code_map *map, struct pg_record_source origin,
                 struct pg_burst *burst)
{
    if (burst->branch_count > 1 && pg_code_map_covers(map, burst)) {
        if (bursts->stacks)
            pg_code_map_unwind(map, bursts->emulator, burst);
        pg_data_file_add_burst(bursts->file, origin, burst);
    }
    burst->branch_count = 0;
}

/* Whether a burst is due. The jitter keeps the bursts from falling in step with a loop. */
static bool count_branch(struct pg_bursts *bursts)
{
    bursts->branches++;
    if (--bursts->countdown > 0)
        return false;
    double average = (double)(bursts->branches + USUAL_BRANCHES) / (double)bursts->windows;
    bursts->countdown += PG_MAX(average, 1) * (0.5 + erand48(bursts->seed));
    return true;
}

static void add_branch(struct pg_burst *burst, uint64_t from, uint64_t to)
{
    if (burst->branch_count == PG_BURST_BRANCHES)
        memmove(burst->branches, burst->branches + 1, --burst->branch_count * sizeof *burst->branches);
    burst->branches[burst->branch_count].from = from;
    burst->branches[burst->branch_count++].to = to;
}

/* Converters distrust a stack that was taken at a function's entry or exit, which would count against code with many
 * calls. Such a burst slides on to a later branch. */
static bool would_be_dropped(const struct pg_bursts *bursts, enum pg_run_end end)
{
    return bursts->stacks && (end == PG_RUN_CALLED || pg_emulator_is_near_return(bursts->emulator));
}

void pg_bursts_take(struct pg_bursts *bursts, struct pg_code_map *map, struct pg_record_source origin)
{
    struct pg_burst burst = {0};
    unsigned owed = 0;
    bursts->windows++;
    for (uint32_t done = 0; done < (owed ? LIMIT : WINDOW);) {
        struct pg_run run = pg_emulator_run(bursts->emulator, (owed ? LIMIT : WINDOW) - done);
        if (run.end > PG_RUN_CALLED)
            break;
        done += run.instructions;
        if (!(owed += done <= WINDOW && count_branch(bursts)))
            continue;
        add_branch(&burst, run.from, run.to);
        if (burst.branch_count == PG_BURST_BRANCHES && !would_be_dropped(bursts, run.end)) {
            emit(bursts, map, origin, &burst);
            owed--;
        }
    }
    emit(bursts, map, origin, &burst);
}
