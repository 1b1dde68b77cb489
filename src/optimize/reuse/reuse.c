#include "optimize/reuse/reuse.h"

#include <unistd.h>

#include "optimize/reuse/debug_files.h"
#include "optimize/reuse/fit.h"
#include "optimize/reuse/layouts.h"
#include "optimize/reuse/pass.h"
#include "optimize/reuse/pass_flags.h"

#define WHOLE 1e6 /* in millionths */

/* Refreshing costs another build, which a smaller share of the profile is not worth. */
static const double notable_share = 0.02;

static void state_deinit(struct pg_reuse_state *state)
{
    pg_stored_profile_deinit(&state->stored);
    pg_history_deinit(&state->history);
    free((void *)state->excluded.items);
}

/* The variable outlives its build in a daemon, and a user may have one of the same name. */
static bool runs_under_profgen(void)
{
    struct pg_str value = pg_str_of(getenv(PG_HOOK_VARIABLE) ?: ""), word = pg_str_cut_word(&value);
    PG_AUTO_FREE char *settings = pg_format("%.*s", PG_STR_ARGS(word));
    return pg_str_starts(word, "/proc/") && access(settings, F_OK) == 0;
}

static struct pg_error *prepare(struct pg_reuse_state *state)
{
    const struct pg_reuse_request *request = state->request;
    struct pg_history *history = &state->history;
    if (runs_under_profgen())
        return pg_error_new(PG_ERROR_USAGE, "this build already runs under profgen, which adds flags of its own\n"
                                            "give the outer profgen the project's plain build command");
    PG_TRY(pg_stored_profile_load(request->profile, &state->stored));
    state->post_link = request->skips_post_link ? PG_NO_POST_LINK : state->stored.file.post_link;
    PG_AUTO_FREE pg_buffer choices = {0};
    pg_buffer_text(&choices, PG_VERSION); /* another release may choose other flags */
    pg_recipe_file_format(&state->stored.file, &choices);
    PG_EACH (path, &request->excluded)
        pg_buffer_printf(&choices, "%s%c", *path, '\0');
    if (request->debug_directory && state->post_link == PG_POST_LINK_BOLT)
        pg_buffer_text(&choices, "BOLT updates the debug information");
    state->history.committed =
        pg_hash_more(pg_hash_more(0, pg_buffer_str(&state->stored.bytes)), pg_buffer_str(&choices));
    PG_TRY(pg_find_layout(state));
    for (const char *const *word = request->argv; *word; word++)
        state->command = pg_hash_more(state->command, pg_str_of(*word));

    PG_TRY(pg_history_open(history));
    pg_vec_append(&state->excluded, request->excluded.items, request->excluded.count);
    PG_EACH (relative, &state->stored.file.excluded) {
        PG_AUTO_FREE char *path = pg_format("%s/%s", history->project, *relative);
        const char *copy = pg_arena_copy(&history->arena, path, strlen(path));
        pg_vec_push(&state->excluded, copy);
    }
    return NULL;
}

/* The plan with which the files in the tree were built, if any are left. This command's own comes first. A command that
 * is new, such as 'make install', goes on with another's. */
static bool find_earlier_plan(struct pg_reuse_state *state, struct pg_plan *ret)
{
    const struct pg_known_command *chosen = NULL;
    PG_EACH (command, &state->history.commands)
        if (command->committed == state->history.committed &&
            (!chosen || command->id == state->command ||
             (chosen->id != state->command && command->ended > chosen->ended)))
            chosen = command;
    if (!chosen)
        return false;
    *ret = chosen->plan;
    state->key = pg_pass_key(state, &(struct pg_pass){.plan = *ret});
    PG_EACH (product, &state->history.products)
        if (product->is_logged && pg_is_current(state, product))
            return true;
    return false;
}

static struct pg_error *change_pass(struct pg_reuse_state *state, struct pg_pass pass, struct pg_profile_fit *fit)
{
    bool is_same = pg_pass_key(state, &pass) == state->key;
    state->pass = pass;
    if (!is_same)
        PG_TRY(pg_run_pass(state, pass));
    return pg_measure_fit(state, fit);
}

/* Whether the binaries may lack probes, without which refreshing can follow little more than names. An object loses its
 * probes when its build ends. */
static bool may_lack_probes(const struct pg_reuse_state *state)
{
    const struct pg_recipe recipe =
        pg_stored_recipe_for(&state->stored, (struct pg_producer){PG_COMPILER_CLANG, UINT32_MAX, 0});
    return recipe.by_probes && (state->is_incremental || recipe.tunings & PG_TUNING_BIT(PG_TUNING_REMOVE_PROBES));
}

static double kept_share(struct pg_plan plan)
{
    return (double)plan.kept_millionths / WHOLE;
}

/* `earlier_share` applied to the build that this one builds on. */
static bool needs_refreshing(const struct pg_reuse_state *state, const struct pg_profile_fit *fit, double earlier_share)
{
    double applies = fit->applies + fit->unverified;
    if (!fit->binaries.count ||
        (earlier_share > 0 && applies * kept_share(state->pass.plan) > earlier_share - notable_share))
        return false;
    return (may_lack_probes(state) ? 1 : fit->refreshable + fit->unverified) - applies > notable_share;
}

static struct pg_error *judge_share(const struct pg_reuse_state *state, double share)
{
    if (share >= state->request->least_fit)
        return NULL;
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "only %.1f%% of %s fits this build, even if it is refreshed\n"
                        "train again, unless the profile also covers programs that this command does not build",
                        100 * share, state->stored.path);
}

static struct pg_error *refresh(struct pg_reuse_state *state, struct pg_pass committed, struct pg_profile_fit *fit)
{
    double applied = fit->applies * kept_share(state->pass.plan);
    if (may_lack_probes(state)) {
        pg_reuse_note(state, pg_format("the profile does not fit as it is; building again with the probes kept"));
        struct pg_pass with_probes = committed;
        with_probes.keeps_probes = true;
        PG_TRY(change_pass(state, with_probes, fit));
    }
    struct pg_pass refreshed = committed;
    PG_TRY(pg_refresh_copy(state, &fit->binaries, &refreshed.plan));
    PG_TRY(judge_share(state, kept_share(refreshed.plan)));
    if (pg_pass_key(state, &refreshed) != state->key)
        pg_reuse_note(state, pg_format("%.1f%% of the profile fits as it is; building again with a refreshed copy",
                                       100 * applied));
    PG_TRY(change_pass(state, refreshed, fit));

    /* `profgen refresh` cannot make this copy from a build that has lost its probes. */
    if (refreshed.plan.profile != committed.plan.profile)
        pg_reuse_note(state, pg_format("to save the extra builds, commit %s as %s; it keeps %.1f%% of the samples",
                                       pg_history_path(&state->history, refreshed.plan.profile, ".prof"),
                                       state->request->profile, 100 * kept_share(refreshed.plan)));
    return NULL;
}

static struct pg_error *judge_fit(struct pg_reuse_state *state, const struct pg_profile_fit *fit)
{
    if (!fit->binaries.count) {
        state->share = 1;
        pg_warn(state->warnings, "the profile was neither checked nor refreshed\n"
                                 "that needs a build that makes an optimised program or library");
        return NULL;
    }
    double share = (fit->applies + fit->changed + fit->unverified) * kept_share(state->pass.plan);
    PG_TRY(judge_share(state, share));
    state->share = state->misses_hot_code ? 0 : share;
    pg_reuse_note(state, pg_format("%.1f%% of the profile applies", 100 * share));
    return NULL;
}

/* A full build must give the same bytes whatever the history holds, so it starts again from the committed files unless
 * its result is the one that is known. Propeller's files can be checked only by a full build. */
static bool must_start_again(const struct pg_reuse_state *state, bool is_known)
{
    return !is_known && (!state->is_incremental || state->post_link == PG_POST_LINK_PROPELLER);
}

static struct pg_error *build_and_check(struct pg_reuse_state *state, bool *is_up_to_date)
{
    struct pg_pass committed = {.plan.kept_millionths = (uint64_t)WHOLE,
                                .maps_blocks = state->post_link == PG_POST_LINK_PROPELLER};
    PG_TRY(pg_keep_profile(state, pg_buffer_str(&state->stored.bytes), &committed.plan.profile));
    state->history.committed_profile = committed.plan.profile;
    struct pg_pass earlier = {0};
    const struct pg_known_command before = *pg_history_command(&state->history, state->command);
    bool goes_on = find_earlier_plan(state, &earlier.plan);
    PG_TRY(pg_run_pass(state, goes_on ? earlier : committed));
    uint64_t passed = pg_history_command(&state->history, state->command)->passed_millionths;
    *is_up_to_date = (double)passed > state->request->least_fit * WHOLE;
    if (*is_up_to_date)
        return NULL;

    PG_AUTO_FREE struct pg_profile_fit fit = {0};
    bool is_known = goes_on && (before.passed_millionths || !before.ended) && !state->has_new_binary;
    if (must_start_again(state, is_known) && pg_pass_key(state, &committed) != state->key) {
        pg_reuse_note(state, pg_format("the code may have changed; building again with the committed profile"));
        PG_TRY(pg_run_pass(state, committed));
    }
    PG_TRY(pg_measure_fit(state, &fit));
    if (!is_known &&
        needs_refreshing(state, &fit, state->is_incremental ? (double)before.passed_millionths / WHOLE : 0))
        PG_TRY(refresh(state, committed, &fit));
    PG_TRY(judge_fit(state, &fit));
    if (!state->pass.maps_blocks)
        return NULL;
    struct pg_pass laid_out = {.plan = state->pass.plan};
    PG_TRY(pg_fit_propeller(state, &fit.binaries, &laid_out.plan.layout));
    return pg_run_pass(state, laid_out);
}

static struct pg_error *take_steps(void *context)
{
    struct pg_reuse_state *state = context;
    bool is_up_to_date;
    PG_TRY(build_and_check(state, &is_up_to_date));
    if (is_up_to_date)
        return pg_save_debug_files(state);
    if (state->post_link == PG_POST_LINK_BOLT)
        PG_TRY(pg_apply_bolt(state));
    struct pg_known_command *command = pg_history_command(&state->history, state->command);
    command->passed_millionths = 1 + (uint64_t)(state->share * WHOLE);
    command->committed = state->history.committed;
    command->plan = state->pass.plan;
    return pg_save_debug_files(state);
}

struct pg_error *pg_build_with_profile(const struct pg_reuse_request *request, pg_warnings *warnings)
{
    PG_CLEANUP(state_deinit) struct pg_reuse_state state = {
        .request = request, .warnings = warnings, .jobs.shows_output = true};
    PG_TRY(prepare(&state));
    pg_jobs_begin(&state.jobs);
    struct pg_error *error = pg_guard(take_steps, &state);
    error = pg_error_first(error, pg_history_save(&state.history));
    pg_jobs_end(&state.jobs);
    return error;
}
