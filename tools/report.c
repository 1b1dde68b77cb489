/* profgen report: a page to explore a profile in, or its stacks for other tools. */
#include "report/report.h"
#include "messages.h"
#include "options.h"
#include "os/output.h"
#include "reader/reader.h"

static const char help[] =
    "usage: profgen report PROFILE [--binary=BINARY] -o REPORT.html\n"
    "       profgen report BEFORE AFTER [--binary=BINARY] -o REPORT.html\n"
    "       profgen report PROFILE --folded\n"
    "\n"
    "Writes one self-contained page: a flame graph, a table of functions and shaded source lines.\n"
    "With two profiles it shows their difference.\n"
    "\n"
    "  -o, --output=FILE      where to write the page\n"
    "  --binary=FILE          the binary that was profiled (with two profiles, that of AFTER); it gives the source\n"
    "                         lines, and the names behind MD5 hashes\n"
    "  --source-map=OLD=NEW   read the sources that were compiled in the directory OLD from NEW; it may repeat\n"
    "  --folded               print collapsed stacks for other flame-graph tools instead of a page\n"
    "\n" DEBUG_INFO_HELP;

static struct pg_error *add_profile(struct pg_report *report, const char *path)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    PG_TRY(pg_profile_read(&profile, path));
    return pg_report_add(report, &profile, path);
}

static struct pg_error *add_binary(struct pg_report *report, const char *binary, const struct pg_binary_options *debug)
{
    size_t found;
    PG_TRY(pg_report_locate(report, binary, debug, &found));
    if (!found && report->functions.count)
        say_warning("%s: gives the source of no function of the profile\n"
                    "pass the binary that was profiled, built with -g or -fdebug-info-for-profiling",
                    binary);
    return NULL;
}

static struct pg_error *add_source_mapping(struct pg_report *report, const char *text)
{
    struct pg_str to = pg_str_of(text), from = pg_str_cut(&to, "=");
    if (!from.size || !to.size)
        return pg_error_new(PG_ERROR_USAGE,
                            "--source-map needs two directories, not \"%s\"\n"
                            "give the directory of the build and then today's, as in --source-map=/build/app=src/app",
                            text);
    pg_vec_push(&report->source_map, (struct pg_source_mapping){from, to});
    return NULL;
}

static void make_page(struct pg_report *report, pg_buffer *out)
{
    struct pg_missing_sources missing = {0};
    pg_report_page(report, out, &missing);
    if (missing.count)
        say_warning("the page lacks the text of %zu source file%s\n%.*s\n"
                    "if the sources have moved, say where they are with --source-map=OLD=NEW",
                    missing.count, missing.count == 1 ? "" : "s", PG_STR_ARGS(pg_buffer_str(&missing.first_problem)));
    free(missing.first_problem.items);
}

static struct pg_error *run(char **argv, int *status)
{
    (void)status;
    const char *output = NULL, *binary = NULL;
    struct pg_binary_options debug = {0};
    bool folded = false;
    PG_AUTO_FREE pg_words source_map = {0};
    const struct option options[] = {
        OPTION("output o", &output),       OPTION("binary", &binary), BINARY_OPTIONS(&debug),
        OPTION("source-map", &source_map), OPTION("folded", &folded),
    };
    AUTO_COMMAND_LINE struct command_line line = {0};
    PG_TRY(parse_options(&line, argv, &report_command, options, PG_LENGTH(options)));
    if (!line.operands.count)
        return pg_error_new(PG_ERROR_USAGE, "no profile was given\nsee profgen report --help");
    if (!output && !folded)
        return pg_error_new(PG_ERROR_USAGE, "report needs an output\nname the page with -o FILE.html");
    const char *needs_binary = debug.debug_binary ? "--debug-binary"
                               : debug.dwp        ? "--dwp"
                               : source_map.count ? "--source-map"
                                                  : NULL;
    if (needs_binary && !binary)
        return pg_error_new(PG_ERROR_USAGE, "%s needs --binary", needs_binary);

    __attribute__((cleanup(pg_report_deinit))) struct pg_report report = {0};
    PG_EACH (mapping, &source_map)
        PG_TRY(add_source_mapping(&report, *mapping));
    PG_EACH (path, &line.operands)
        PG_TRY(add_profile(&report, *path));
    if (binary)
        PG_TRY(add_binary(&report, binary, &debug));
    PG_AUTO_FREE pg_buffer out = {0};
    (folded ? pg_report_folded : make_page)(&report, &out);
    return pg_output_write(output ? output : "-", pg_buffer_str(&out));
}

const struct command report_command = {"report", help, run};
