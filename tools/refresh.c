/* profgen refresh: rewrites an old profile so that it fits a new build. */
#include "refresh/refresh.h"

#include "base/demangle.h"
#include "base/json.h"
#include "base/quote.h"
#include "base/short_name.h"
#include "binary/probes/probes.h"
#include "messages.h"
#include "options.h"
#include "os/input.h"
#include "os/output.h"
#include "os/overwrite.h"
#include "reader/reader.h"
#include "refresh/anchors.h"
#include "writer/writer.h"

#include <inttypes.h>

static const char help[] =
    "Usage: profgen refresh [OPTION...] PROFILE --binary=FILE -o OUTPUT\n"
    "\n"
    "Rewrites an old profile so that it fits a new build, without a new recording. It follows\n"
    "functions whose names changed and lines that moved, drops what is gone, and reports both.\n"
    "\n"
    "  --binary=FILE        a binary of the new build, with debug information; name each one\n"
    "                       that the profile covers\n"
    "  -o, --output=FILE    where to write, in the profile's format; it may be the profile itself\n"
    "  --min=FRACTION       write nothing, and exit with status 2, if a smaller share is kept\n"
    "                       (default: 0, or 0.5 if the output is the profile itself)\n"
    "  --add-cold-calls     also list the calls that never ran, by which clang matches a profile\n"
    "                       by probes to later sources; the build must have its probes\n"
    "  --topn=N             list N matched and N lost functions (default: 10)\n"
    "  --json               print JSON\n"
    "  -j, --threads=N      the number of threads (default: one for each CPU)\n"
    "\n" DEBUG_INFO_HELP "\n"
    "Example:\n"
    "  profgen refresh last-release.prof --binary=build/app -o app.prof\n";

enum { STATUS_TOO_STALE = 2, SHARE_DECIMALS = 9 };

static const struct {
    const char *key, *text;
} fates[PG_FATE_COUNT] = {
    [PG_FATE_SAME_NAME] = {"same_name", "same name"},
    [PG_FATE_NEW_SUFFIX] = {"unique_suffix", "new .__uniq suffix"},
    [PG_FATE_NEW_HASH] = {"hash", "new Rust hash"},
    [PG_FATE_NEW_SIGNATURE] = {"signature", "new signature"},
    [PG_FATE_MOVED] = {"moved", "moved"},
    [PG_FATE_RENAMED] = {"renamed", "renamed"},
    [PG_FATE_AMBIGUOUS] = {"ambiguous", "lost: equal candidates"},
    [PG_FATE_GONE] = {"gone", "lost: not in the build"},
};

static double share_of(const struct pg_refresh_report *report, uint64_t weight)
{
    return report->weight ? (double)weight / (double)report->weight : 0;
}

static const char *evidence_of(const struct pg_refreshed_function *function)
{
    if (function->by_callers)
        return "callers";
    return function->fate == PG_FATE_SAME_NAME ? "name"
           : function->fate == PG_FATE_RENAMED ? "shape"
                                               : "name and shape";
}

static void put_name(pg_buffer *out, const struct pg_refresh_report *report, uint32_t name)
{
    PG_AUTO_FREE pg_buffer text = {0};
    pg_demangle_to_fit(pg_names_text(&report->names, name), PG_LABEL_ROOM, &text);
    pg_buffer_printable(out, pg_buffer_str(&text));
}

static void print_functions(const struct pg_refresh_report *report, bool are_found, uint64_t rows, pg_buffer *out)
{
    uint64_t printed = 0;
    PG_EACH (function, &report->functions) {
        if ((function->new_name != 0) != are_found || printed == rows)
            continue;
        if (!printed++)
            pg_buffer_printf(out, "\n%s\n  %7s %-36s %s\n", are_found ? "Matched" : "Lost", "Share",
                             are_found ? "Change" : "Cause", "Function");
        PG_AUTO_FREE char *what = !are_found ? pg_format("%s", fates[function->fate].text + strlen("lost: "))
                                  : function->fate == PG_FATE_SAME_NAME
                                      ? pg_format("edited")
                                      : pg_format("%s, by %s", fates[function->fate].text, evidence_of(function));
        pg_buffer_printf(out, "  %6.2f%% %-36s ", 100 * share_of(report, function->weight), what);
        put_name(out, report, function->old_name);
        if (are_found && function->fate >= PG_FATE_NEW_SIGNATURE) {
            pg_buffer_text(out, " -> ");
            put_name(out, report, function->new_name);
        }
        pg_vec_push(out, '\n');
    }
}

static void print_text(const struct pg_refresh_report *report, uint64_t rows, pg_buffer *out)
{
    pg_buffer_printf(out, "Kept: %.1f%% of %" PRIu64 " samples%s\n", 100 * share_of(report, report->kept),
                     report->weight, report->is_changed ? "" : "; the profile fits as it is");
    for (size_t fate = 0; fate < PG_FATE_COUNT && report->is_changed; fate++)
        if (report->fates[fate].functions)
            pg_buffer_printf(out, "  %6.2f%% %s (%" PRIu64 " function%s)\n",
                             100 * share_of(report, report->fates[fate].weight), fates[fate].text,
                             report->fates[fate].functions, report->fates[fate].functions == 1 ? "" : "s");
    if (report->moved || report->dropped)
        pg_buffer_printf(out,
                         "Within the functions that were found, %.2f%% moved to other places and %.2f%% is gone.\n",
                         100 * share_of(report, report->moved), 100 * share_of(report, report->dropped));
    print_functions(report, true, rows, out);
    print_functions(report, false, rows, out);
}

static void put_json_functions(struct pg_json *json, const struct pg_refresh_report *report, bool are_found,
                               uint64_t rows)
{
    pg_json_new_line(json, 1);
    pg_json_begin_array(json, are_found ? "matched" : "lost");
    PG_EACH (function, &report->functions) {
        if ((function->new_name != 0) != are_found || !rows)
            continue;
        rows--;
        PG_AUTO_FREE pg_buffer demangled = {0};
        pg_demangle(pg_names_text(&report->names, function->old_name), &demangled);
        pg_json_new_line(json, 2);
        pg_json_begin_object(json, NULL);
        pg_json_fixed(json, "share", share_of(report, function->weight), SHARE_DECIMALS);
        pg_json_text(json, "fate", fates[function->fate].key);
        pg_json_string(json, "name", pg_names_text(&report->names, function->old_name));
        pg_json_string(json, "demangled", pg_buffer_str(&demangled));
        if (are_found) {
            pg_json_string(json, "new_name", pg_names_text(&report->names, function->new_name));
            pg_json_text(json, "by", evidence_of(function));
            pg_json_fixed(json, "moved", share_of(report, function->moved), SHARE_DECIMALS);
            pg_json_fixed(json, "dropped", share_of(report, function->dropped), SHARE_DECIMALS);
        }
        pg_json_end_object(json);
    }
    pg_json_end_array(json);
}

static void print_json(const struct pg_refresh_report *report, uint64_t rows, pg_buffer *out)
{
    struct pg_json json = {.out = out};
    pg_json_begin_object(&json, NULL);
    pg_json_bool(&json, "changed", report->is_changed);
    pg_json_u64(&json, "samples", report->weight);
    pg_json_fixed(&json, "kept", share_of(report, report->kept), SHARE_DECIMALS);
    pg_json_fixed(&json, "moved", share_of(report, report->moved), SHARE_DECIMALS);
    pg_json_fixed(&json, "dropped", share_of(report, report->dropped), SHARE_DECIMALS);
    pg_json_new_line(&json, 1);
    pg_json_begin_object(&json, "fates");
    for (size_t fate = 0; fate < PG_FATE_COUNT; fate++)
        pg_json_fixed(&json, fates[fate].key, share_of(report, report->fates[fate].weight), SHARE_DECIMALS);
    pg_json_end_object(&json);
    put_json_functions(&json, report, true, rows);
    put_json_functions(&json, report, false, rows);
    pg_json_end_object(&json);
}

static struct pg_error *run(char **argv, int *status)
{
    PG_AUTO_FREE pg_words binaries = {0};
    struct pg_binary_options debug = {0};
    const char *output = NULL;
    double least = 0;
    uint64_t rows = 10, threads = 0;
    bool json = false, has_least = false, adds_cold_calls = false;
    const struct option options[] = {
        OPTION("binary", &binaries),   BINARY_OPTIONS(&debug),
        OPTION("o output", &output),   OPTION_NOTED("min", &least, &has_least),
        OPTION("topn", &rows),         OPTION("json", &json),
        OPTION("j threads", &threads), OPTION("add-cold-calls", &adds_cold_calls),
    };
    AUTO_COMMAND_LINE struct command_line line = {0};
    PG_TRY(parse_options(&line, argv, &refresh_command, options, PG_LENGTH(options)));
    if (line.operands.count != 1 || !binaries.count || !output)
        return pg_error_new(PG_ERROR_USAGE,
                            "refresh needs one profile, --binary and -o\nprofgen refresh --help has an example");
    if (!(least >= 0 && least <= 1))
        return pg_error_new(PG_ERROR_USAGE, "--min needs a fraction from 0 to 1, such as 0.9");
    bool is_piped = strcmp(output, "-") == 0;
    if (is_piped && json)
        return pg_error_new(PG_ERROR_USAGE, "--json needs standard output for itself\nname a file with -o");

    const char *input = line.operands.items[0];
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    PG_AUTO_FREE struct pg_profile_file file = {0};
    PG_AUTO_FREE pg_buffer stored = {0};
    PG_TRY(pg_input_load(input, &stored));
    PG_TRY(pg_profile_decode(&profile, pg_buffer_str(&stored), input, &file));
    struct pg_write_options write;
    PG_TRY(pg_write_options_like(&file, &write));
    PG_TRY(thread_count(threads, &write.threads));
    PG_CLEANUP(pg_target_build_deinit) pg_target_build target = {0};
    PG_TRY(pg_target_build_open(&target, binaries.items, binaries.count, &debug));
    PG_CLEANUP(pg_refresh_report_deinit) struct pg_refresh_report report = {0};
    PG_TRY(pg_refresh(&profile, &target, write.threads, &report));
    say_warnings(&report.warnings);
    if (!report.kept)
        return pg_error_new(PG_ERROR_BAD_INPUT, "nothing of %s fits the build, so nothing was written\n%s", input,
                            report.weight ? "it is a profile of another program; record this one"
                                          : "it has no samples");

    if (adds_cold_calls && profile.kind.probes && !pg_probes_file(target.items[0]))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s has no pseudo-probes to show its cold calls\nname the sampled build",
                            binaries.items[0]);
    if (adds_cold_calls)
        PG_TRY(pg_add_cold_calls(&profile, &target, write.threads));

    bool is_in_place = pg_overwrite_would_change(output, input);
    if (is_in_place && !has_least)
        least = PG_LEAST_KEPT_IN_PLACE;
    bool is_enough = share_of(&report, report.kept) >= least;
    if (is_enough && is_in_place)
        pg_overwrite_allow_update(input);
    if (is_enough)
        PG_TRY(report.is_changed || adds_cold_calls ? pg_profile_write(&profile, &write, output)
                                                    : pg_output_write(output, pg_buffer_str(&stored)));
    PG_AUTO_FREE pg_buffer out = {0};
    (json ? print_json : print_text)(&report, rows, &out);
    if (!is_piped)
        PG_TRY(pg_output_write("-", pg_buffer_str(&out)));
    if (!is_enough) {
        say("the share that is kept, %.5f, is below --min=%g, so nothing was written", share_of(&report, report.kept),
            least);
        *status = STATUS_TOO_STALE;
    }
    return NULL;
}

const struct command refresh_command = {"refresh", help, run};
