#include "hints.h"

static const struct {
    const char *option; /* NULL if the hint suits every command */
    const char *text;
} hints[PG_HINT_COUNT] = {
    [PG_HINT_FEWER_THREADS] = {"threads", "fewer --threads need less memory"},

    [PG_HINT_NAME_BINARY] = {"binary", "name a binary with --binary"},
    [PG_HINT_ADD_BINARY] = {"binary", "to convert that build too, add another --binary"},
    [PG_HINT_FEWER_BINARIES] = {"binary", "name only the ones that you need, with --binary"},
    [PG_HINT_ALL_BINARIES] = {"all-binaries", "--all-binaries shows which files were sampled"},
    [PG_HINT_IGNORE_BUILD_ID] = {"ignore-build-id", "if both builds have the same code, pass --ignore-build-id"},
    [PG_HINT_ACCEPT_MISFIT] = {"ignore-build-id", "if it is the build that ran, pass --ignore-build-id"},
    [PG_HINT_PREFIX] = {"filter-build-id", "if its addresses have another id, give that with --filter-build-id"},
    [PG_HINT_DEBUG_BINARY] = {"debug-binary", "a separate debug file can be named with --debug-binary"},
    [PG_HINT_DEBUG_DIRECTORY] =
        {"debug-file-directory",
         "put that build's files under --debug-file-directory, or name a server that has them in DEBUGINFOD_URLS"},
    [PG_HINT_DWP] = {"dwp", "a package elsewhere can be named with --dwp"},
    [PG_HINT_LISTED_FUNCTIONS] = {"disassemble-functions", "check the names given with --disassemble-functions"},

    [PG_HINT_PERF_DATA] = {"perfdata", "--perfdata reads perf.data directly"},
    [PG_HINT_PID] = {"pid", "correct --pid, or leave it out"},
    [PG_HINT_CHOOSE_EVENT] = {"event", "pass one of them to --event"},
    [PG_HINT_NO_EVENT] = {"event", "without --event, every sample of this text counts"},
    [PG_HINT_IGNORE_STACKS] = {"ignore-stack-samples", "for a flat profile, pass --ignore-stack-samples"},
    [PG_HINT_SINGLE_BRANCHES] = {"spe-branch-profile", "to read these samples as they are, pass --spe-branch-profile"},
    [PG_HINT_BASIC_EVENTS] = {"basic-events",
                              "to make a rougher profile from the addresses alone, pass --basic-events"},
    [PG_HINT_MAKE_COUNTERS] = {"skip-symbolization",
                               "make the file with --skip-symbolization, and read it with the same --use-offset"},
    [PG_HINT_IGNORE_PERIODS] = {"weigh-by-period", "to count every sample as one, pass --weigh-by-period=0"},

    [PG_HINT_BY_LINES] = {"use-dwarf-correlation", "for a profile by lines, pass --use-dwarf-correlation"},
    [PG_HINT_NO_PREINLINER] = {"csspgo-preinliner", "to keep them, pass --csspgo-preinliner=0"},
    [PG_HINT_NO_TRIMMING] = {"trim-cold-profile", "leave out --trim-cold-profile"},
    [PG_HINT_SHORTEN_CONTEXTS] = {"csprof-max-context-depth", "shorten contexts with --csprof-max-context-depth"},
    [PG_HINT_NEST] = {NULL, "nest its contexts first, with profgen merge --convert-sample-profile-layout=nest"},
    [PG_HINT_MD5] = {"use-md5", "ext-binary holds hashes in place of names with --use-md5"},
    [PG_HINT_GCOV_VERSION] = {"gcov-version", "correct --gcov-version, or leave it out"},

    [PG_HINT_PROFILED_BINARY] = {"profiled-binary", "name each binary with --profiled-binary"},
    [PG_HINT_NO_FULL_SCHEMA] = {"memprof-full-schema", "without --memprof-full-schema, the output needs fewer fields"},

    [PG_HINT_SOFTWARE_SAMPLER] = {"sampler", "--sampler=software needs no branch records"},
    [PG_HINT_HARDWARE_EVENT] = {"sampler", "name one with --event, or use --sampler=software"},
    [PG_HINT_LOWER_FREQUENCY] = {"F", "lower -F"},
    [PG_HINT_HIGHER_FREQUENCY] = {"F", "a higher -F brings the first tick sooner"},
    [PG_HINT_HIGHER_OVERHEAD] = {"overhead", "raise --overhead"},
    [PG_HINT_LONGER_PERIOD] = {"c", "raise -c"},
    [PG_HINT_UNTIL_STABLE] = {"until-stable", "--until-stable records a running program until there are enough"},
    [PG_HINT_PROFILE_EACH] =
        {"output-dir", "each binary gets a profile of its own with --output-dir, in place of --profile or --combine"},
    [PG_HINT_SHORTER_DELAY] = {"delay", "shorten --delay, which counts seconds"},
    [PG_HINT_FOLLOW_DAEMON] = {"duration", "to record a daemon, attach with profgen record -p PID; or give --duration, "
                                           "which follows it from its start"},
};

static bool enabled[PG_HINT_COUNT];

void hints_enable(struct pg_str option)
{
    for (int hint = PG_HINT_NONE + 1; hint < PG_HINT_COUNT; hint++)
        enabled[hint] |= !hints[hint].option || pg_str_is(option, hints[hint].option);
}

const char *hint_text(enum pg_hint hint)
{
    return enabled[hint] ? hints[hint].text : NULL;
}
