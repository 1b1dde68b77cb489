#include "result.h"

#include <math.h>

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

static void put_json_post_link(struct pg_json *json, const struct pg_post_link_result *stage)
{
    const struct pg_speedup *speedup = &stage->comparison.speedup;
    pg_json_new_line(json, 1);
    pg_json_begin_object(json, "post_link");
    pg_json_text(json, "tool", pg_post_link_names[stage->tool]);
    pg_json_bool(json, "kept", stage->is_kept);
    put_json_optional(json, "reason", stage->why_left_out);
    pg_json_fixed(json, "speedup", stage->is_timed ? speedup->ratio : NAN, 6);
    pg_json_fixed(json, "low", stage->is_timed ? speedup->low : NAN, 6);
    pg_json_fixed(json, "high", stage->is_timed ? speedup->high : NAN, 6);
    put_json_words(json, "files", &stage->files);
    put_json_words(json, "commands", &stage->commands);
    pg_json_end_object(json);
}

/* Adds members to the open object. */
static void put_json_choices(struct pg_json *json, const struct pg_recipe *recipe)
{
    pg_json_text(json, "kind", pg_recipe_names[recipe->kind]);
    pg_json_begin_array(json, "tunings");
    for (enum pg_tuning tuning = 0; tuning < PG_TUNING_COUNT; tuning++)
        if (recipe->tunings & PG_TUNING_BIT(tuning))
            pg_json_text(json, NULL, pg_tuning_names[tuning]);
    pg_json_end_array(json);
}

static void put_json_recipe(struct pg_json *json, const struct pg_optimize_result *result)
{
    const struct pg_post_link_result *stage = &result->post_link;
    pg_json_new_line(json, 1);
    pg_json_begin_object(json, "recipe");
    pg_json_text(json, "file", result->recipe_path);
    put_json_choices(json, &result->recipe);
    put_json_optional(json, "post_link", stage->is_kept ? pg_post_link_names[stage->tool] : NULL);
    put_json_words(json, "tuning_flags", &result->tuning_flags);
    pg_json_end_object(json);
}

static void put_json_candidates(struct pg_json *json, const struct pg_optimize_result *result)
{
    pg_json_new_line(json, 1);
    pg_json_begin_array(json, "candidates");
    PG_EACH (candidate, &result->candidates) {
        bool is_timed = candidate->timed_against != NULL;
        pg_json_new_line(json, 2);
        pg_json_begin_object(json, NULL);
        pg_json_text(json, "name", candidate->name);
        put_json_choices(json, &candidate->recipe);
        pg_json_bool(json, "chosen", candidate->is_chosen);
        put_json_optional(json, "dropped", candidate->why_dropped);
        put_json_optional(json, "same_as", candidate->same_as);
        pg_json_fixed(json, "code_bytes", candidate->code_size ? (double)candidate->code_size : NAN, 0);
        put_json_optional(json, "timed_against", candidate->timed_against);
        pg_json_fixed(json, "speedup", is_timed ? candidate->speedup.ratio : NAN, 6);
        pg_json_fixed(json, "low", is_timed ? candidate->speedup.low : NAN, 6);
        pg_json_fixed(json, "high", is_timed ? candidate->speedup.high : NAN, 6);
        pg_json_end_object(json);
    }
    pg_json_end_array(json);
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
    if (is_kept)
        put_json_recipe(&json, result);
    else
        put_json_optional(&json, "recipe", NULL);
    put_json_candidates(&json, result);
    if (result->post_link.tool && !error)
        put_json_post_link(&json, &result->post_link);
    pg_json_end_object(&json);
}
