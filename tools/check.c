/* profgen check: how much of a profile still applies to a build. */
#include "check/check.h"

#include <inttypes.h>

#include "base/output.h"
#include "messages.h"
#include "options.h"
#include "reader/reader.h"
#include "show/label.h"

static const char help[] = "Usage: profgen check [OPTION...] PROFILE --binary=FILE\n"
                           "\n"
                           "Prints what share of a profile's weight applies to a build, and why the rest is lost.\n"
                           "\n"
                           "  --binary=FILE        the new build, with debug information\n"
                           "  --debug-binary=FILE  its separate debug file\n"
                           "  --min=FRACTION       exit with status 2 if a smaller share applies\n"
                           "  --topn=N             list N functions (default: 10)\n"
                           "  --json               print JSON\n"
                           "\n"
                           "Example:\n"
                           "  profgen check app.prof --binary=build/app --min=0.9\n";

enum { STATUS_TOO_STALE = 2, SHARE_DECIMALS = 9 };

static const struct {
    const char *key, *text, *advice;
} causes[PG_LOSS_CAUSES] = {
    [PG_LOSS_ABSENT] = {"absent", "not in the binary", "renamed or removed, or the profile is of another program"},
    [PG_LOSS_SUFFIX] = {"unique_suffix", "other .__uniq suffix",
                        "give the compiler the same source paths, and -funique-internal-linkage-names in both builds"},
    [PG_LOSS_NO_PROBES] = {"no_probes", "no pseudo-probes", "build with -fpseudo-probe-for-profiling"},
    [PG_LOSS_CHECKSUM] = {"checksum", "other probe checksum", "the control flow has changed; record again"},
    [PG_LOSS_SHIFT] = {"shifted_lines", "lines shifted", "lines were added or removed inside functions; record again"},
    [PG_LOSS_CALL_SITE] = {"call_site", "call site moved", "calls were reordered, or the optimiser merged them"},
};

static double share_of(const struct pg_check *check, uint64_t weight)
{
    return check->weight ? (double)weight / (double)check->weight : 0;
}

static void print_text(const struct pg_check *check, const struct pg_profile *profile, pg_buffer *out)
{
    pg_buffer_printf(out, "Applies: %.1f%% of %" PRIu64 " samples\n", 100 * share_of(check, check->applied),
                     check->weight);
    for (size_t i = 0; i < PG_LOSS_CAUSES; i++)
        if (check->lost[i])
            pg_buffer_printf(out, "  %6.2f%% %s: %s\n", 100 * share_of(check, check->lost[i]), causes[i].text,
                             causes[i].advice);
    if (check->losses.count)
        pg_buffer_printf(out, "\nWorst functions\n  %7s %-32s %s\n", "Lost", "Likely cause", "Function");
    PG_EACH (loss, &check->losses) {
        PG_AUTO_FREE char *cause = loss->shift ? pg_format("lines from +%u shifted by %+d", loss->line, loss->shift)
                                               : pg_format("%s", causes[loss->cause].text);
        pg_buffer_printf(out, "  %6.2f%% %-32s ", 100 * share_of(check, loss->weight), cause);
        put_label(out, profile, loss->node, PG_LABEL_SHORT);
    }
}

static void print_json(const struct pg_check *check, const struct pg_profile *profile, pg_buffer *out)
{
    struct pg_json json = {.out = out};
    pg_json_begin_object(&json, NULL);
    pg_json_fixed(&json, "applies", share_of(check, check->applied), SHARE_DECIMALS);
    pg_json_u64(&json, "samples", check->weight);
    pg_json_new_line(&json, 1);
    pg_json_begin_object(&json, "lost");
    for (size_t i = 0; i < PG_LOSS_CAUSES; i++)
        pg_json_fixed(&json, causes[i].key, share_of(check, check->lost[i]), SHARE_DECIMALS);
    pg_json_end_object(&json);
    pg_json_new_line(&json, 1);
    pg_json_begin_array(&json, "worst");
    PG_EACH (loss, &check->losses) {
        pg_json_new_line(&json, 2);
        pg_json_begin_object(&json, NULL);
        pg_json_fixed(&json, "lost", share_of(check, loss->weight), SHARE_DECIMALS);
        pg_json_text(&json, "cause", causes[loss->cause].key);
        if (loss->shift) {
            pg_json_u64(&json, "line", loss->line);
            pg_json_i64(&json, "shift", loss->shift);
        }
        put_json_label(&json, profile, loss->node, 0);
        pg_json_end_object(&json);
    }
    pg_json_end_array(&json);
    pg_json_end_object(&json);
}

static struct pg_error *check_files(const char *path, const char *binary_path, const char *debug_path,
                                    struct pg_profile *profile, struct pg_check *ret)
{
    PG_AUTO_FREE struct pg_profile_file file = {0};
    PG_TRY(pg_profile_read_file(profile, path, &file));
    struct pg_facts_options options = {0};
    PG_TRY(thread_count(0, &options.threads));
    PG_EACH (section, &file.sections)
        if (section->type == PG_SECTION_NAMES)
            options.drop_unique_suffixes = !(section->flags & PG_NAMES_UNIQUE_SUFFIX);
    struct pg_binary *binary;
    PG_TRY(pg_binary_open(binary_path, &(struct pg_binary_options){.debug_binary = debug_path}, &binary));
    struct pg_error *error = pg_binary_check_unchanged(binary, pg_check_profile(profile, binary, &options, ret));
    pg_binary_close(binary);
    if (!error && !ret->weight)
        say_warning("%s has no samples", path);
    return error;
}

static struct pg_error *run(char **words, int *status)
{
    const char *binary = NULL, *debug_binary = NULL;
    double least = 0;
    uint64_t rows = 10;
    bool json = false;
    const struct option options[] = {
        OPTION("binary", &binary), OPTION("debug-binary", &debug_binary), OPTION("min", &least), OPTION("topn", &rows),
        OPTION("json", &json),
    };
    AUTO_COMMAND_LINE struct command_line line = {0};
    PG_TRY(parse_options(&line, words, &check_command, options, PG_LENGTH(options)));
    if (line.operands.count != 1 || !binary)
        return pg_error_new(PG_ERROR_USAGE,
                            "check needs one profile and --binary\nprofgen check --help has an example");
    if (least < 0 || least > 1)
        return pg_error_new(PG_ERROR_USAGE, "--min needs a fraction from 0 to 1, such as 0.9");

    PG_AUTO_PROFILE struct pg_profile profile = {0};
    PG_AUTO_FREE struct pg_check check = {0};
    PG_TRY(check_files(line.operands.items[0], binary, debug_binary, &profile, &check));
    check.losses.count = PG_MIN(check.losses.count, rows);
    PG_AUTO_FREE pg_buffer out = {0};
    (json ? print_json : print_text)(&check, &profile, &out);
    PG_TRY(pg_output_write("-", pg_buffer_str(&out)));
    if (share_of(&check, check.applied) < least) {
        say("the share that applies, %.5f, is below --min=%g", share_of(&check, check.applied), least);
        *status = STATUS_TOO_STALE;
    }
    return NULL;
}

const struct command check_command = {"check", help, run};
