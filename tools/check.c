/* profgen check: how much of a profile still applies to a build. */
#include "check/check.h"

#include <inttypes.h>

#include "base/quote.h"
#include "messages.h"
#include "options.h"
#include "os/output.h"
#include "show/label.h"

static const char help[] =
    "Usage: profgen check [OPTION...] PROFILE --binary=FILE\n"
    "\n"
    "Prints what share of a profile the compiler of a build can use, which predicts the share of\n"
    "the gain that is kept, and why the rest is lost. It also tells whether the build shows signs\n"
    "of having used a profile. PROFILE may also be BOLT's traces or one of Propeller's files.\n"
    "\n"
    "  --binary=FILE        a binary of the new build, with debug information; may repeat\n"
    "  --min=FRACTION       exit with status 2 if a smaller share applies\n"
    "  --topn=N             list N functions (default: 10)\n"
    "  --json               print JSON\n"
    "\n" DEBUG_INFO_HELP "\n"
    "Example:\n"
    "  profgen check app.prof --binary=build/app --min=0.9\n";

enum { STATUS_TOO_STALE = 2, SHARE_DECIMALS = 9 };

static const struct {
    const char *key, *text, *advice;
} causes[PG_LOSS_CAUSES] = {
    [PG_LOSS_ABSENT] = {"absent", "not in the binary", "renamed or removed, or the profile is of another program"},
    [PG_LOSS_SUFFIX] = {"unique_suffix", "other .__uniq suffix",
                        "give the compiler the same source paths, and -funique-internal-linkage-names in both builds"},
    [PG_LOSS_HASH] = {"hash", "other Rust hash", "a crate's version, the target or the compiler has changed"},
    [PG_LOSS_SIGNATURE] = {"signature", "other signature", "parameters or template arguments have changed"},
    [PG_LOSS_NO_PROBES] = {"no_probes", "no pseudo-probes",
                           "build with -fpseudo-probe-for-profiling, and if the probes are removed, with -mllvm "
                           "-persist-profile-staleness"},
    [PG_LOSS_CHECKSUM] = {"checksum", "other probe checksum", "the control flow has changed"},
    [PG_LOSS_SHIFT] = {"shifted_lines", "lines shifted", "lines were added or removed inside functions"},
    [PG_LOSS_CALL_SITE] = {"call_site", "call site moved", "calls were reordered, or the optimiser merged them"},
    [PG_LOSS_LAYOUT] = {"layout", "other machine code", "a layout fits only the build that was sampled; record again"},
};

static const struct {
    const char *key, *text;
} evidence[] = {
    [PG_USE_UNKNOWN] = {"unknown", "does not show whether it was built with a profile; clang records that only under "
                                   "-grecord-command-line"},
    [PG_USE_IN_FLAGS] = {"yes", "was built with a profile: its recorded compiler flags name one"},
    [PG_USE_NOT_IN_FLAGS] = {"no", "was built without a profile: its recorded compiler flags name none"},
    [PG_USE_IN_LAYOUT] = {"likely", "shows signs of having been built with a profile: the hot functions lie together"},
    [PG_USE_NOT_IN_LAYOUT] = {"unlikely",
                              "shows no sign of having been built with a profile: the hot functions are scattered"},
};

static double share_of(const struct pg_check *check, uint64_t weight)
{
    return check->weight ? (double)weight / (double)check->weight : 0;
}

static void print_text(const struct pg_check *check, const char *const *binaries, pg_buffer *out)
{
    const struct pg_profile *profile = &check->profile;
    pg_buffer_printf(out, "Applies: %.1f%% of %" PRIu64 " %s", 100 * share_of(check, check->applied), check->samples,
                     check->unit);
    if (check->salvaged)
        pg_buffer_printf(out, ", including %.1f%% that clang salvages", 100 * share_of(check, check->salvaged));
    pg_vec_push(out, '\n');
    for (size_t i = 0; i < PG_LOSS_CAUSES; i++)
        if (check->lost[i])
            pg_buffer_printf(out, "  %6.2f%% %s: %s\n", 100 * share_of(check, check->lost[i]), causes[i].text,
                             causes[i].advice);
    if (share_of(check, check->refreshable) > share_of(check, check->applied) + 0.01)
        pg_buffer_printf(out, "profgen refresh would keep %.1f%%.\n", 100 * share_of(check, check->refreshable));
    if (!check->is_layout)
        pg_buffer_text(out,
                       "This measures how well the profile fits the code, not whether the compiler was given it.\n");
    PG_EACH (use, &check->uses) {
        pg_buffer_printable(out, pg_str_of(binaries[use - check->uses.items]));
        pg_buffer_printf(out, " %s.\n", evidence[*use].text);
    }
    if (check->losses.count)
        pg_buffer_printf(out, "\nWorst functions\n  %7s %-32s %s\n", "Lost", "Likely cause", "Function");
    PG_EACH (loss, &check->losses) {
        PG_AUTO_FREE char *cause =
            loss->shift ? pg_format("lines from +%u shifted by %+d", loss->line, loss->shift)
                        : pg_format("%s", loss->cause == PG_LOSS_ABSENT && loss->new_name ? "renamed or moved"
                                                                                          : causes[loss->cause].text);
        pg_buffer_printf(out, "  %6.2f%% %-32s ", 100 * share_of(check, loss->weight), cause);
        put_label(out, profile, loss->node, PG_LABEL_SHORT);
    }
}

static void print_json(const struct pg_check *check, const char *const *binaries, pg_buffer *out)
{
    const struct pg_profile *profile = &check->profile;
    struct pg_json json = {.out = out};
    pg_json_begin_object(&json, NULL);
    pg_json_fixed(&json, "applies", share_of(check, check->applied), SHARE_DECIMALS);
    pg_json_u64(&json, "samples", check->samples);
    pg_json_fixed(&json, "salvaged", share_of(check, check->salvaged), SHARE_DECIMALS);
    pg_json_fixed(&json, "refreshable", share_of(check, check->refreshable), SHARE_DECIMALS);
    pg_json_new_line(&json, 1);
    pg_json_begin_object(&json, "lost");
    for (size_t i = 0; i < PG_LOSS_CAUSES; i++)
        pg_json_fixed(&json, causes[i].key, share_of(check, check->lost[i]), SHARE_DECIMALS);
    pg_json_end_object(&json);
    pg_json_new_line(&json, 1);
    pg_json_begin_array(&json, "binaries");
    PG_EACH (use, &check->uses) {
        pg_json_begin_object(&json, NULL);
        pg_json_text(&json, "path", binaries[use - check->uses.items]);
        pg_json_text(&json, "profile_use", evidence[*use].key);
        pg_json_end_object(&json);
    }
    pg_json_end_array(&json);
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
        if (loss->new_name)
            pg_json_string(&json, "new_name", pg_names_text(&profile->names, loss->new_name));
        pg_json_end_object(&json);
    }
    pg_json_end_array(&json);
    pg_json_end_object(&json);
}

static struct pg_error *run(char **argv, int *status)
{
    PG_AUTO_FREE pg_words binaries = {0};
    struct pg_binary_options debug = {0};
    double least = 0;
    uint64_t rows = 10;
    bool json = false;
    const struct option options[] = {
        OPTION("binary", &binaries), BINARY_OPTIONS(&debug), OPTION("min", &least),
        OPTION("topn", &rows),       OPTION("json", &json),
    };
    AUTO_COMMAND_LINE struct command_line line = {0};
    PG_TRY(parse_options(&line, argv, &check_command, options, PG_LENGTH(options)));
    if (line.operands.count != 1 || !binaries.count)
        return pg_error_new(PG_ERROR_USAGE,
                            "check needs one profile and --binary\nprofgen check --help has an example");
    if (least < 0 || least > 1)
        return pg_error_new(PG_ERROR_USAGE, "--min needs a fraction from 0 to 1, such as 0.9");

    if ((debug.debug_binary || debug.dwp) && binaries.count > 1)
        return pg_error_new(
            PG_ERROR_USAGE,
            "%s suits only one --binary\nput each such file beside its binary, or check them one at a time",
            debug.debug_binary ? "--debug-binary" : "--dwp");

    struct pg_check_request request = {line.operands.items[0], binaries.items, binaries.count, debug, 0};
    PG_TRY(thread_count(0, &request.threads));
    PG_CLEANUP(pg_check_deinit) struct pg_check check = {0};
    PG_TRY(pg_check_profile(&request, &check));
    say_warnings(&check.warnings);
    if (!check.weight)
        say_warning("%s has no samples", request.profile);
    check.losses.count = PG_MIN(check.losses.count, rows);
    PG_AUTO_FREE pg_buffer out = {0};
    (json ? print_json : print_text)(&check, binaries.items, &out);
    PG_TRY(pg_output_write("-", pg_buffer_str(&out)));
    if (share_of(&check, check.applied) < least) {
        say("the share that applies, %.5f, is below --min=%g", share_of(&check, check.applied), least);
        *status = STATUS_TOO_STALE;
    }
    return NULL;
}

const struct command check_command = {"check", help, run};
