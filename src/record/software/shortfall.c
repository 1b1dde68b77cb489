#include "record/software/shortfall.h"

/* With fewer ticks than this, a share says nothing. The kernel's account of user time is a sample too. */
enum { MIN_TICKS = 20, MIN_EXPECTED_TICKS = 100, MIN_MISSING_TIME = 150 * PG_MILLISECOND };

/* A share of the ticks from which an outcome is worth a warning. Late and skipped ticks are made up for, up to a
 * point. The others leave out particular threads or code, although a thread that is just ending refuses too. */
static const struct {
    double share;
    enum pg_hint hint;
    const char *what, *why;
} causes[PG_TICK_OUTCOMES] = {
    [PG_TICK_SKIPPED] = {0.95, PG_HINT_HIGHER_OVERHEAD, "were skipped to limit the slowdown",
                         "each costs much on this machine, or with call stacks as deep as these"},
    [PG_TICK_LATE] = {0.9, PG_HINT_NONE, "were missed because the thread ran on before profgen got its CPU",
                      "it has a higher priority, is one of very many, or runs outside profgen's cpuset; record with "
                      "CAP_SYS_NICE, and inside "
                      "the same container"},
    [PG_TICK_REFUSED] = {0.01, PG_HINT_NONE, "were missed because a thread's memory could not be read",
                         "it changed its user, or is not dumpable (PR_SET_DUMPABLE)"},
    [PG_TICK_OTHER_MODE] = {0.01, PG_HINT_NONE, "were missed because a thread was not running 64-bit code",
                            "the software sampler cannot follow 32-bit programs"},
    [PG_TICK_NEEDS_REGISTERS] =
        {0.02, PG_HINT_NONE, "gave no sample because the code needs registers that a tick lacks",
         "floating-point and vector code is short of its share; the agent has all registers, so start the program "
         "under profgen record, and build a static one with profgen build --link-agent"},
    [PG_TICK_BLOCKED] = {0.5, PG_HINT_NONE, "gave no sample because the emulator could not follow the code",
                         "the program spends its time next to system calls, spin waits, readings of the clock, or "
                         "instructions that are not emulated"},
};

static void explain_missing_ticks(const struct pg_pace *pace, double share, pg_warnings *warnings)
{
    pg_warn_hinted(warnings, PG_HINT_HIGHER_FREQUENCY,
                   "ticks came for only %.0f%% of the program's user time\n"
                   "the rest went to processes or threads that ended before their first tick, which takes %.1f ms, "
                   "or to set-user-ID programs",
                   100 * share, (double)pace->first_tick / (double)PG_MILLISECOND);
}

/* The scheduler of an overloaded machine switches at jiffies, so work that is done before the next one meets none. */
static void explain_missing_jiffies(double share, pg_warnings *warnings)
{
    pg_warn(
        warnings,
        "ticks came for only %.0f%% of the program's user time\n"
        "the rest went to processes that ended before their first tick or that the agent did not reach, or to brief "
        "work between two waits; an overloaded machine hides such work from the agent's timer",
        100 * share);
}

void pg_shortfall_explain(const struct pg_pace *pace, uint64_t user_time, struct pg_agent_account by_agent,
                          pg_warnings *warnings)
{
    uint64_t ticks = pg_pace_ticks(pace), expected = user_time / pace->period;
    for (size_t i = 0; i < PG_TICK_OUTCOMES && ticks >= MIN_TICKS; i++) {
        double share = (double)pace->outcomes[i] / (double)ticks;
        if (causes[i].what && share > causes[i].share && pace->outcomes[i] >= MIN_TICKS / 2)
            pg_warn_hinted(warnings, causes[i].hint, "%.0f%% of the ticks %s\n%s", 100 * share, causes[i].what,
                           causes[i].why);
    }
    uint64_t seen = pace->user_time, by_kernel = seen - PG_MIN(by_agent.user_time, seen);
    if (by_agent.is_alone || by_agent.user_time > by_kernel) {
        if (seen + MIN_MISSING_TIME < user_time && seen < user_time / 5 * 4)
            explain_missing_jiffies((double)seen / (double)user_time, warnings);
    } else if (expected >= MIN_EXPECTED_TICKS && seen < user_time / 2) {
        explain_missing_ticks(pace, (double)seen / (double)user_time, warnings);
    }
}
