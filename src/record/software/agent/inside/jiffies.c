#include "record/software/agent/inside/jiffies.h"

enum { TICKS_BETWEEN_READINGS = 8, UNIT_FACTOR = 256, MAX_FACTOR = 8 * UNIT_FACTOR };

/* In nanoseconds. The first is added to both sums of a program, so that a few threads cannot decide its factor. Beyond
 * the second the sums are halved, so that the factor follows the machine's load. */
enum { PRIOR_TIME = 16000000, REMEMBERED_TIME = 2000000000 };

static uint64_t read_clock(int clock)
{
    struct timespec time = {0};
    PG_CALL(SYS_clock_gettime, clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static uint64_t factor_of(uint64_t exact, uint64_t counted)
{
    uint64_t factor = counted ? exact * UNIT_FACTOR / counted : UNIT_FACTOR;
    return factor < MAX_FACTOR ? factor : MAX_FACTOR;
}

static struct pg_young_times *times_of_own_program(void)
{
    unsigned hash = 0;
    for (const char *letter = pg_self.name; *letter; letter++)
        hash = hash * 31 + (unsigned char)*letter;
    return &pg_self.channel->young_times[hash % PG_CHANNEL_PROGRAMS];
}

static void add_young_time(uint64_t exact, uint64_t counted)
{
    struct pg_young_times *times = times_of_own_program();
    times->counted += counted;
    if ((times->exact += exact) > REMEMBERED_TIME) {
        times->exact = times->exact / 2;
        times->counted = times->counted / 2;
    }
}

static void read_clocks(struct pg_jiffy_scale *scale)
{
    uint64_t counted = read_clock(PG_JIFFY_CLOCK) - scale->counted, exact = read_clock(PG_EXACT_CLOCK) - scale->exact;
    if (!scale->factor)
        add_young_time(exact, counted);
    scale->factor = factor_of(exact, counted);
    scale->counted += counted;
    scale->exact += exact;
}

void pg_jiffies_begin(struct pg_jiffy_scale *scale)
{
    *scale = (struct pg_jiffy_scale){.counted = read_clock(PG_JIFFY_CLOCK), .exact = read_clock(PG_EXACT_CLOCK)};
}

uint64_t pg_jiffies_to_exact_time(struct pg_jiffy_scale *scale, uint64_t elapsed)
{
    const struct pg_young_times *young = times_of_own_program();
    uint64_t factor = scale->factor ?: factor_of(young->exact + PRIOR_TIME, young->counted + PRIOR_TIME);
    if (++scale->ticks % TICKS_BETWEEN_READINGS == 0)
        read_clocks(scale);
    return elapsed * factor / UNIT_FACTOR;
}

void pg_jiffies_end(struct pg_jiffy_scale *scale)
{
    if (!scale->factor)
        read_clocks(scale);
}
