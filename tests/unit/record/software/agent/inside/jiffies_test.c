/* The agent's files are not in profgen's own library, so this test compiles its subject, with clocks of its own. */
#include "record/software/agent/inside/jiffies.c" /* NOLINT(bugprone-suspicious-include) */

#include <stdio.h>

#include "test.h"

enum { JIFFY = 4000000 };

struct pg_agent_process pg_self;
static struct pg_channel channel;
static long exact_time, counted_time;

long pg_host_call(long number, long a, long b, long c, long d, long e, long f)
{
    (void)number, (void)c, (void)d, (void)e, (void)f;
    long time = a == PG_EXACT_CLOCK ? exact_time : counted_time;
    *(struct timespec *)b = (struct timespec){.tv_nsec = time}; /* NOLINT(performance-no-int-to-ptr) */
    return 0;
}

/* Threads run for `steps` times half a jiffy, and meet a jiffy in one of `odds` steps, where 2 would be fair. Returns
 * the percentage of their time that their ticks stand for. */
static uint64_t share_of(const char *program, int threads, int steps, uint32_t odds)
{
    uint64_t seed = 1, total = 0;
    pg_self.channel = &channel;
    snprintf(pg_self.name, sizeof pg_self.name, "%s", program);
    for (int i = 0; i < threads; i++) {
        struct pg_jiffy_scale scale;
        pg_jiffies_begin(&scale);
        for (int step = 0; step < steps; step++) {
            exact_time += JIFFY / 2;
            if (random_below(&seed, odds))
                continue;
            counted_time += JIFFY;
            total += pg_jiffies_to_exact_time(&scale, JIFFY);
        }
        pg_jiffies_end(&scale);
    }
    return 100 * total / ((uint64_t)threads * (uint64_t)steps * (JIFFY / 2));
}

TEST(threads_keep_their_share_however_few_jiffies_they_meet)
{
    assert_in_range(share_of("starved", 5000, 1, 8), 90, 110);
    assert_in_range(share_of("fair", 5000, 1, 2), 90, 110);
    assert_in_range(share_of("lasting", 1, 20000, 6), 90, 110);
}

TEST_MAIN(cmocka_unit_test(threads_keep_their_share_however_few_jiffies_they_meet))
