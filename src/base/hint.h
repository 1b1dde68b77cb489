/* A setting that would help with an error or a warning.
 *
 * The library's messages never name an option, because a program that embeds the library has none. They carry a hint
 * instead, and a command that has the matching option adds a line about it (see tools/hints.c). */
#pragma once

enum pg_hint {
    PG_HINT_NONE,
    PG_HINT_FEWER_THREADS,

    /* Binaries and their debug information. */
    PG_HINT_NAME_BINARY,
    PG_HINT_ADD_BINARY,
    PG_HINT_FEWER_BINARIES,
    PG_HINT_ALL_BINARIES,
    PG_HINT_IGNORE_BUILD_ID,
    PG_HINT_ACCEPT_MISFIT,
    PG_HINT_PREFIX,
    PG_HINT_DEBUG_BINARY,
    PG_HINT_DEBUG_DIRECTORY,
    PG_HINT_DWP,
    PG_HINT_LISTED_FUNCTIONS,

    /* Recordings and counters. */
    PG_HINT_PERF_DATA,
    PG_HINT_PID,
    PG_HINT_CHOOSE_EVENT,
    PG_HINT_NO_EVENT,
    PG_HINT_IGNORE_STACKS,
    PG_HINT_SINGLE_BRANCHES,
    PG_HINT_BASIC_EVENTS,
    PG_HINT_MAKE_COUNTERS,
    PG_HINT_IGNORE_PERIODS,

    /* Building and writing a profile. */
    PG_HINT_BY_LINES,
    PG_HINT_NO_PREINLINER,
    PG_HINT_NO_TRIMMING,
    PG_HINT_SHORTEN_CONTEXTS,
    PG_HINT_NEST,
    PG_HINT_MD5,
    PG_HINT_GCOV_VERSION,

    /* Heap profiles. */
    PG_HINT_PROFILED_BINARY,
    PG_HINT_NO_FULL_SCHEMA,

    /* Recording. */
    PG_HINT_SOFTWARE_SAMPLER,
    PG_HINT_HARDWARE_EVENT,
    PG_HINT_LOWER_FREQUENCY,
    PG_HINT_HIGHER_FREQUENCY,
    PG_HINT_HIGHER_OVERHEAD,
    PG_HINT_LONGER_PERIOD,
    PG_HINT_SHORTER_DELAY,
    PG_HINT_FOLLOW_DAEMON,
    PG_HINT_UNTIL_STABLE,
    PG_HINT_PROFILE_EACH,

    PG_HINT_COUNT,
};
