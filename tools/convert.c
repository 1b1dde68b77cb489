/* The main job: recordings and binaries to profiles. */
#include "convert/run.h"

static struct pg_error *run(char **argv, int *status)
{
    (void)status;
    AUTO_COMMAND_LINE struct command_line line = {0};
    AUTO_SETTINGS struct settings settings = settings_defaults();
    PG_AUTO_FREE option_list options = {0};
    settings_offer_options(&settings, &options);
    settings_offer_main_options(&settings, &options);
    PG_TRY(parse_options(&line, argv, &convert_command, options.items, options.count));
    if (line.operands.count)
        return pg_error_new(
            PG_ERROR_USAGE,
            "\"%s\" follows no option\nname a recording with --perfdata or --perfscript, and the program with --binary",
            line.operands.items[0]);
    PG_TRY(settings_complete(&settings));
    return run_conversion(&settings);
}

const struct command convert_command = {
    "convert",
    "usage: profgen --binary=PROGRAM --perfdata=FILE [OPTION...]\n"
    "       profgen --binary=NEW --store=DIR [OPTION...]\n"
    "       profgen COMMAND [OPTION...]\n"
    "Turns Linux perf branch samples into a profile for clang or GCC. llvm-profgen's options work too.\n"
    "\n"
    "Examples:\n"
    "  perf record -b -e br_inst_retired.near_taken:u ./app   # or, on any machine: profgen record -- ./app\n"
    "  profgen --binary=app --perfdata=perf.data              # writes app.prof\n"
    "  profgen --binary=app --perfscript=perf.txt --format=text -o -\n"
    "\n"
    "Input (the first four may repeat):\n"
    "  --binary=FILE                the sampled program or library, built with -g\n"
    "  --perfdata=FILE              a recording; with call stacks it gives a context-sensitive profile\n"
    "  --perfscript=FILE            the text of perf script --show-mmap-events -F ip,brstack; - is standard input\n"
    "  --unsymbolized-profile=FILE  counters from --skip-symbolization\n"
    "  --all-binaries               convert every sampled file that has debug information\n"
    "  --spe-branch-profile         the text is of Arm's SPE, printed with --itrace=bl; perf.data needs no option\n"
    "  --basic-events               the samples have only addresses, as those of perf record -e cpu-clock do\n"
    "  --data-access-perftrace=FILE a recording of loads, which adds the vtables of virtual calls\n"
    "  --weigh-by-period=0          count every sample as one, as llvm-profgen does\n"
    "  --debug-binary=FILE, --debug-file-directory=DIR, --dwp=FILE\n"
    "  --kernel, --pid=N, --event=NAME, --ignore-build-id, --filter-build-id=HEX\n"
    "\n"
    "Samples of earlier builds, for the build that --binary names:\n"
    "  --store=DIR                  a store of profgen watch, or a directory of recordings; may repeat\n"
    "  --half-life=DAYS             the age at which samples weigh half as much (default: 7; 0 for equal weights)\n"
    "  --since=WHEN                 leave out what is older than so many days, or than a date such as 2027-01-31\n"
    "\n"
    "Output:\n"
    "  -o, --output=FILE            where to write (default: the binary's name plus .prof); - is standard output\n"
    "  --output-dir=DIR             write a profile for each binary into this directory\n"
    "  --combine                    write one profile of all the binaries\n"
    "  --format=FORMAT              extbinary (the default), text, binary or gcc; or for a layout, bolt or propeller\n"
    "  --symbol-order=FILE          with --format=propeller, where to write the linker's file\n"
    "  --use-md5, --populate-profile-symbol-list, --trim-cold-profile, --skip-symbolization\n"
    "\n"
    "Contexts:\n"
    "  --ignore-stack-samples       make a flat profile even if the recording has call stacks\n"
    "  --csspgo-preinliner=0, --gen-cs-nested-profile=0, --csprof-max-context-depth=N, --compress-recursion=N\n"
    "\n"
    "Running:\n"
    "  --strict                     fail on any warning\n"
    "  --stats=FILE                 write the summary as JSON\n"
    "  --quiet, --threads=N, --show-density, --show-disassembly-only, --version\n"
    "\n"
    "Commands, each with its own --help:\n"
    "  optimize  build a project, record it, build it with the profile, and measure the gain\n"
    "  compare   tell whether one command is faster than another\n"
    "  build     run an unchanged build with a stored profile, or with more compiler flags\n"
    "  flags     print the compiler flags that use a stored profile\n"
    "  record    sample a program, with or without LBR hardware\n"
    "  watch     sample a service for weeks, through its restarts, into a store\n"
    "  check     tell how much of a profile applies to a build\n"
    "  refresh   rewrite an old profile so that it fits a new build\n"
    "  merge     sum profiles, or change their format\n"
    "  show      print a profile's summary and hottest functions, or a store's builds\n"
    "  overlap   compare two profiles\n"
    "  report    write a flame graph and annotated source as one HTML page\n"
    "  memprof   merge and show heap profiles\n"
    "\n"
    "man profgen lists every option.\n",
    run,
};
