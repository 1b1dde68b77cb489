#include "result.h"

#include <inttypes.h>
#include <math.h>

#include "base/quote.h"

enum { MOST_LISTED_SOURCES = 20 };

/* Sampling alone leaves a few per cent of a test's code without samples in the training. */
static const double notable_untrained_share = 0.05;

static void put_test(pg_buffer *out, const struct pg_test_result *test, const struct timing_settings *settings)
{
    put_comparison(out, &test->comparison, settings, (const char *const[]){"baseline", "optimised"});
    if (!(test->untrained >= notable_untrained_share))
        return;
    pg_buffer_printf(out, "  %.0f%% of this test's work is in code that training never ran", 100 * test->untrained);
    PG_EACH (function, &test->untrained_functions) {
        pg_buffer_text(out, function == test->untrained_functions.items ? ", in " : ", ");
        pg_buffer_printable(out, pg_str_of(*function));
    }
    pg_buffer_text(out, ". Add a --run like it.\n");
}

static void put_measurements(pg_buffer *out, const struct pg_optimize_result *result,
                             const struct timing_settings *settings)
{
    PG_EACH (test, &result->tests) {
        if (result->tests.count > 1) {
            pg_buffer_text(out, "Test: ");
            pg_buffer_printable(out, pg_str_of(test->command));
            pg_vec_push(out, '\n');
        }
        put_test(out, test, settings);
    }
    if (!result->timed_in_turns)
        pg_buffer_text(out, "  The builds were timed one after the other, so this figure is less certain.\n");
    const uint64_t *sizes = result->code_sizes;
    if (sizes[PG_BEFORE])
        pg_buffer_printf(out, "Code size: %+.1f%% (%" PRIu64 " to %" PRIu64 " bytes)\n",
                         100 * ((double)sizes[PG_AFTER] / (double)sizes[PG_BEFORE] - 1), sizes[PG_BEFORE],
                         sizes[PG_AFTER]);
    bool has_gain = false;
    PG_EACH (test, &result->tests)
        has_gain |= pg_speedup_verdict(&test->comparison.speedup) == PG_SPEED_FASTER;
    if (!has_gain)
        pg_buffer_text(out, "The timing shows no gain on this workload.\n");
}

static void put_flags(pg_buffer *out, const struct pg_build_flags *all)
{
    pg_buffer_text(out,
                   "To use it without profgen, add these flags to the project's own, for compiling and linking:\n");
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++) {
        const pg_words *flags = &all->added[compiler];
        if (!flags->count)
            continue;
        pg_buffer_printf(out, "  %s%s:", pg_compiler_name(compiler),
                         pg_recipe_needs_bootstrap(flags) ? " (with RUSTC_BOOTSTRAP=1 in the environment)" : "");
        PG_EACH (flag, flags) {
            pg_vec_push(out, ' ');
            pg_buffer_shell_word(out, *flag);
        }
        pg_vec_push(out, '\n');
    }
    if (all->excluded.count)
        pg_buffer_text(out,
                       "Leave them out when compiling these files, which only programs that were never sampled use:\n");
    for (size_t i = 0; i < PG_MIN(all->excluded.count, MOST_LISTED_SOURCES); i++) {
        pg_buffer_text(out, "  ");
        pg_buffer_shell_word(out, all->excluded.items[i]);
        pg_vec_push(out, '\n');
    }
    if (all->excluded.count > MOST_LISTED_SOURCES)
        pg_buffer_printf(out, "  and %zu more, which the command of step 6 lists\n",
                         all->excluded.count - MOST_LISTED_SOURCES);
}

void put_result_text(pg_buffer *out, const struct pg_optimize_request *request, const struct pg_optimize_result *result,
                     const struct timing_settings *settings)
{
    put_measurements(out, result, settings);
    if (result->outcome != PG_OUTCOME_KEPT) {
        pg_buffer_printf(out,
                         "The optimised build %s%s, so the baseline is back in place, and no new profile is kept.\n",
                         result->outcome == PG_OUTCOME_SLOWER ? "is slower" : "misses --min",
                         result->tests.count > 1 ? " on a test" : "");
        return;
    }
    const struct pg_post_link_result *stage = &result->post_link;
    if (stage->is_timed)
        pg_buffer_printf(out, "The post-link layout is %s. Its own speed-up is %.3fx (%s).\n",
                         stage->is_kept ? "included" : "left out", stage->comparison.speedup.ratio,
                         pg_speedup_interval(&stage->comparison.speedup).text);
    pg_buffer_printf(out, "The optimised build is in place. The profile is %s\n", request->profile);
    put_flags(out, &result->flags);
    if (result->recipe.by_probes && result->flags.added[PG_COMPILER_CLANG].count)
        pg_buffer_text(out, PG_ADVICE_TO_STRIP_PROBES "\n");
    for (size_t i = 0; stage->is_kept && i < stage->commands.count; i++)
        pg_buffer_printf(out, "%s  %s\n", i ? "" : "After that build, run:\n", stage->commands.items[i]);
    if (stage->is_kept && stage->strip_advice)
        pg_buffer_printf(out, "%s\n", stage->strip_advice);
}

/* Writes null for NULL. */
static void put_json_optional(struct pg_json *json, const char *key, const char *text)
{
    if (text)
        pg_json_text(json, key, text);
    else
        pg_json_double(json, key, NAN);
}

static void put_json_words(struct pg_json *json, const char *key, const pg_words *argv)
{
    pg_json_begin_array(json, key);
    PG_EACH (word, argv)
        pg_json_text(json, NULL, *word);
    pg_json_end_array(json);
}

static void put_json_post_link(struct pg_json *json, enum pg_post_link tool, const struct pg_post_link_result *stage)
{
    const struct pg_speedup *speedup = &stage->comparison.speedup;
    pg_json_new_line(json, 1);
    pg_json_begin_object(json, "post_link");
    pg_json_text(json, "tool", pg_post_link_names[tool]);
    pg_json_bool(json, "kept", stage->is_kept);
    put_json_optional(json, "reason", stage->why_left_out);
    pg_json_fixed(json, "speedup", stage->is_timed ? speedup->ratio : NAN, 6);
    pg_json_fixed(json, "low", stage->is_timed ? speedup->low : NAN, 6);
    pg_json_fixed(json, "high", stage->is_timed ? speedup->high : NAN, 6);
    put_json_words(json, "files", &stage->files);
    put_json_words(json, "commands", &stage->commands);
    pg_json_end_object(json);
}

static void put_json_tests(struct pg_json *json, const struct pg_optimize_result *result,
                           const struct timing_settings *settings)
{
    pg_json_begin_array(json, "tests");
    PG_EACH (test, &result->tests) {
        pg_json_new_line(json, 2);
        pg_json_begin_object(json, NULL);
        pg_json_text(json, "command", test->command);
        put_comparison_json(json, &test->comparison, settings, &(pg_warnings){0});
        pg_json_fixed(json, "untrained", test->untrained, 6);
        put_json_words(json, "untrained_functions", &test->untrained_functions);
        pg_json_end_object(json);
    }
    pg_json_end_array(json);
}

static void put_json_measurements(struct pg_json *json, const struct pg_optimize_result *result,
                                  const struct timing_settings *settings)
{
    put_comparison_json(json, &result->tests.items[result->worst_test].comparison, settings, &result->warnings);
    pg_json_bool(json, "timed_in_turns", result->timed_in_turns);
    put_json_tests(json, result, settings);
    pg_json_new_line(json, 1);
    const uint64_t *sizes = result->code_sizes;
    pg_json_fixed(json, "before_code_bytes", sizes[PG_BEFORE] ? (double)sizes[PG_BEFORE] : NAN, 0);
    pg_json_fixed(json, "after_code_bytes", sizes[PG_BEFORE] ? (double)sizes[PG_AFTER] : NAN, 0);
    pg_json_text(json, "kind", pg_recipe_names[result->kind]);
    pg_json_u64(json, "samples", result->samples);
    pg_json_fixed(json, "applies", result->is_checked ? result->applies : NAN, 6);
    pg_json_new_line(json, 1);
    put_json_words(json, "binaries", &result->binaries);
}

void put_result_json(pg_buffer *out, const struct pg_optimize_request *request, const struct pg_optimize_result *result,
                     const struct timing_settings *settings, const struct pg_error *error)
{
    static const char *const outcomes[] = {[PG_OUTCOME_FAILED] = "failed",
                                           [PG_OUTCOME_KEPT] = "kept",
                                           [PG_OUTCOME_SLOWER] = "slower",
                                           [PG_OUTCOME_BELOW_MINIMUM] = "below_min"};
    bool is_kept = result->outcome == PG_OUTCOME_KEPT;
    struct pg_json json = {.out = out};
    pg_json_begin_object(&json, NULL);
    pg_json_text(&json, "outcome", outcomes[result->outcome]);
    put_json_optional(&json, "error", error ? pg_error_message(error) : NULL);
    pg_json_bool(&json, "restored", result->is_restored);
    pg_json_new_line(&json, 1);
    if (error) {
        pg_json_begin_array(&json, "warnings");
        PG_EACH (warning, &result->warnings)
            pg_json_text(&json, NULL, pg_error_message(*warning));
        pg_json_end_array(&json);
    } else {
        put_json_measurements(&json, result, settings);
    }
    pg_json_new_line(&json, 1);
    PG_AUTO_FREE char *errors = pg_format("%.*s", PG_STR_ARGS(pg_buffer_str(&result->workload_errors)));
    pg_json_text(&json, "workload_stderr", errors);
    pg_json_new_line(&json, 1);
    put_json_optional(&json, "profile", is_kept ? request->profile : NULL);
    put_json_optional(&json, "recording", is_kept ? request->recording : NULL);
    pg_json_new_line(&json, 1);
    pg_json_begin_object(&json, "flags");
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; is_kept && compiler <= PG_COMPILER_RUSTC; compiler++)
        if (result->flags.added[compiler].count)
            put_json_words(&json, pg_compiler_name(compiler), &result->flags.added[compiler]);
    pg_json_end_object(&json);
    put_json_words(&json, "excluded_sources", is_kept ? &result->flags.excluded : &(pg_words){0});
    if (request->post_link && !error)
        put_json_post_link(&json, request->post_link, &result->post_link);
    pg_json_end_object(&json);
}
