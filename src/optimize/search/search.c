#include "optimize/search/search.h"

#include <math.h>

#include "base/phases.h"
#include "optimize/search/contest.h"
#include "optimize/workloads.h"

#define NO_CANDIDATE SIZE_MAX

/* The table's candidates, the last resort, two with ThinLTO and one with contexts. */
_Static_assert(PG_MAX_CANDIDATES + 4 <= PG_MAX_ENTRANTS, "every candidate may enter a contest");

/* What the search knows of a candidate besides its entry in the result, which has the same index. */
struct entrant {
    struct pg_stash binaries;
    uint64_t hash; /* of the sampled binaries */
    bool is_built, has_lost;
    bool is_extra; /* the user did not ask for it, so it is no news that it does not build */
};

struct search {
    struct pg_optimize_state *state;
    struct pg_training_outcome *training;
    struct pg_recipe untuned;
    struct entrant entrants[PG_MAX_ENTRANTS];
    bool times_candidates; /* so their binaries are kept */
    size_t in_tree;        /* the candidate whose complete build the tree holds */
    double budget_seconds; /* of the first contest */
    struct pg_error *last_failure;
};

static void search_deinit(struct search *search)
{
    for (size_t i = 0; i < PG_MAX_ENTRANTS; i++)
        pg_stash_deinit(&search->entrants[i].binaries);
    pg_error_destroy(search->last_failure);
}

static size_t count_candidates(const struct search *search)
{
    return search->state->result->candidates.count;
}

static struct pg_candidate_result *candidate_at(const struct search *search, size_t index)
{
    return &search->state->result->candidates.items[index];
}

static bool is_usable(const struct search *search, size_t index)
{
    return search->entrants[index].is_built && !candidate_at(search, index)->why_dropped;
}

static bool has_usable(const struct search *search)
{
    for (size_t i = 0; i < count_candidates(search); i++)
        if (is_usable(search, i))
            return true;
    return false;
}

/* Returns the index of the candidate, which may have been listed before. */
static size_t add_candidate(struct search *search, struct pg_recipe recipe)
{
    struct pg_optimize_result *result = search->state->result;
    recipe.tunings &= pg_recipe_possible_tunings(&search->state->last_build, &recipe, result->producer);
    PG_EACH (listed, &result->candidates)
        if (listed->recipe.tunings == recipe.tunings && listed->recipe.kind == recipe.kind)
            return (size_t)(listed - result->candidates.items);
    const char *name = pg_keep_string(search->state, pg_recipe_name(&recipe));
    pg_vec_push(&result->candidates, (struct pg_candidate_result){.recipe = recipe, .name = name});
    return result->candidates.count - 1;
}

/* A program that ran wrong once must not come back as another candidate, and pass by luck. */
static void drop_twins(const struct search *search)
{
    for (size_t wrong = 0; wrong < count_candidates(search); wrong++)
        for (size_t i = 0;
             search->entrants[wrong].is_built && !is_usable(search, wrong) && i < count_candidates(search); i++)
            if (is_usable(search, i) && search->entrants[i].hash == search->entrants[wrong].hash) {
                candidate_at(search, i)->why_dropped = candidate_at(search, wrong)->why_dropped;
                candidate_at(search, i)->same_as = candidate_at(search, wrong)->name;
                pg_show_note(search->state, pg_format("candidate %zu is dropped: it has the binaries of candidate %zu",
                                                      i + 1, wrong + 1));
            }
}

/* Takes the candidate's error, and returns it only if the run cannot go on. */
static struct pg_error *drop(struct search *search, size_t index, struct pg_error *error)
{
    const struct pg_optimize_state *state = search->state;
    if (!error || !pg_can_go_on(state, error))
        return error;
    pg_error_destroy(search->last_failure);
    search->last_failure = error;
    struct pg_candidate_result *candidate = candidate_at(search, index);
    struct pg_str message = pg_str_of(pg_error_message(error));
    candidate->why_dropped = pg_keep_string(state, pg_format("%s", message.data));
    struct pg_str cause = pg_str_cut_line(&message);
    pg_show_note(state, pg_format("candidate %zu is dropped: %.*s", index + 1, PG_STR_ARGS(cause)));
    drop_twins(search);
    return NULL;
}

static struct pg_error *put_in_tree(struct search *search, size_t index)
{
    search->in_tree = NO_CANDIDATE;
    struct pg_error *error = pg_build_optimized(search->state, search->training, &candidate_at(search, index)->recipe);
    if (error)
        return search->state->build_has_failed ? drop(search, index, error) : error;
    search->in_tree = index;
    return NULL;
}

static bool takes_turns(const struct search *search)
{
    return search->times_candidates && !search->state->why_no_turns;
}

static struct pg_error *keep_binaries(struct search *search, struct entrant *entrant)
{
    const struct pg_optimize_state *state = search->state;
    struct pg_error *error = pg_stash_fill(&entrant->binaries, state->transaction, &state->last_build);
    if (!error || !pg_can_go_on(state, error))
        return error;
    search->times_candidates = false;
    for (size_t i = 0; i < PG_MAX_ENTRANTS; i++)
        pg_stash_deinit(&search->entrants[i].binaries);
    pg_error_destroy(search->last_failure);
    search->last_failure = error;
    pg_warn(&state->result->warnings,
            "the candidates are not compared, since no copies of them can be kept: %s\n"
            "set TMPDIR to a directory with more room",
            pg_error_message(error));
    return NULL;
}

static struct pg_error *try_candidate(struct search *search, size_t index)
{
    struct pg_optimize_state *state = search->state;
    struct pg_candidate_result *candidate = candidate_at(search, index);
    struct entrant *entrant = &search->entrants[index];
    if (entrant->is_built || candidate->why_dropped)
        return NULL;
    if (count_candidates(search) > 1)
        pg_show_note(state, pg_format("building candidate %zu: %s", index + 1, candidate->name));
    PG_TRY(put_in_tree(search, index));
    entrant->is_built = search->in_tree == index;
    if (!entrant->is_built)
        return NULL;
    PG_EACH (binary, &state->result->binaries)
        candidate->code_size += pg_code_size_of(*binary);
    entrant->hash = pg_hash_binaries(state);
    drop_twins(search);
    if (!takes_turns(search) || candidate->why_dropped)
        return NULL;
    PG_TRY(drop(search, index, pg_verify_workloads(state)));
    return candidate->why_dropped ? NULL : keep_binaries(search, entrant);
}

/* If the project does not even work without tunings, the other candidates would fail too. */
static struct pg_error *need_usable(struct search *search)
{
    if (!has_usable(search))
        PG_TRY(try_candidate(search, add_candidate(search, search->untuned)));
    return has_usable(search) ? NULL : pg_error_copy(search->last_failure);
}

/* The context of a contest. */
struct lineup {
    struct search *search;
    size_t candidates[PG_MAX_ENTRANTS]; /* by entrant */
    size_t running;                     /* the candidate of the latest run */
};

static struct pg_error *run_entrant(void *context, size_t entrant, size_t test, struct pg_timed_run *ret)
{
    struct lineup *lineup = context;
    struct pg_optimize_state *state = lineup->search->state;
    lineup->running = lineup->candidates[entrant];
    double began = pg_seconds_now();
    PG_TRY(pg_time_stashed(state, &lineup->search->entrants[lineup->running].binaries,
                           state->request->tests.items[test], ret));
    ret->seconds = pg_seconds_now() - began;
    return NULL;
}

/* Lists the candidates that have not lost yet, in their order. Of those with the same binaries, the first will do. */
static void list_entrants(struct lineup *lineup, struct pg_contest *contest)
{
    struct search *search = lineup->search;
    for (size_t i = 0; i < count_candidates(search); i++) {
        struct entrant *entrant = &search->entrants[i];
        for (size_t j = 0; j < contest->entrants && is_usable(search, i) && !entrant->has_lost; j++)
            if (search->entrants[lineup->candidates[j]].hash == entrant->hash) {
                entrant->has_lost = true;
                candidate_at(search, i)->same_as = candidate_at(search, lineup->candidates[j])->name;
            }
        if (is_usable(search, i) && !entrant->has_lost) {
            candidate_at(search, i)->same_as = NULL;
            contest->code_sizes[contest->entrants] = candidate_at(search, i)->code_size;
            lineup->candidates[contest->entrants++] = i;
        }
    }
}

static void note_contest(const struct lineup *lineup, size_t entrants, const struct pg_contest_result *outcome)
{
    struct search *search = lineup->search;
    const char *reference = candidate_at(search, lineup->candidates[0])->name;
    pg_show_note(search->state, pg_format("in %zu rounds, the duplicate of candidate %zu measured %.3fx",
                                          outcome->rounds, lineup->candidates[0] + 1, outcome->speedups[0].ratio));
    for (size_t i = 0; i < entrants; i++) {
        search->entrants[lineup->candidates[i]].has_lost = i != outcome->winner;
        if (!i)
            continue;
        struct pg_candidate_result *candidate = candidate_at(search, lineup->candidates[i]);
        candidate->timed_against = reference;
        candidate->speedup = outcome->speedups[i];
        pg_show_note(search->state, pg_format("candidate %zu measured %.3fx (%s)", lineup->candidates[i] + 1,
                                              candidate->speedup.ratio, pg_speedup_interval(&candidate->speedup).text));
    }
}

/* Sets *ret to NO_CANDIDATE if the contest has to be held again. */
static struct pg_error *hold_contest(struct search *search, size_t *ret)
{
    struct pg_optimize_state *state = search->state;
    struct lineup lineup = {.search = search};
    struct pg_contest contest = {.tests = state->request->tests.count,
                                 .task = run_entrant,
                                 .context = &lineup,
                                 .options = state->request->timing};
    list_entrants(&lineup, &contest);
    *ret = contest.entrants ? lineup.candidates[0] : NO_CANDIDATE;

    /* Once the winner has been dropped, the losers get another chance. */
    for (size_t i = 0; !contest.entrants && i < count_candidates(search); i++)
        search->entrants[i].has_lost = false;
    if (contest.entrants < 2 || !takes_turns(search))
        return NULL;

    double per_pair = state->request->timing.budget_seconds * (double)contest.tests;
    contest.options.budget_seconds = fmin(per_pair * (double)(contest.entrants + 1) / 2, search->budget_seconds);
    struct pg_contest_result outcome;
    double began = pg_seconds_now();
    struct pg_error *error = pg_contest_hold(&contest, &outcome);
    search->budget_seconds -= pg_seconds_now() - began;
    if (!error) {
        note_contest(&lineup, contest.entrants, &outcome);
        *ret = lineup.candidates[outcome.winner];
        return NULL;
    }
    if (state->why_no_turns && pg_can_go_on(state, error)) {
        pg_error_destroy(error);
        return NULL;
    }
    *ret = NO_CANDIDATE;
    return drop(search, lineup.running, error);
}

static struct pg_error *choose(struct search *search, size_t *ret)
{
    for (*ret = NO_CANDIDATE; *ret == NO_CANDIDATE;) {
        PG_TRY(need_usable(search));
        PG_TRY(hold_contest(search, ret));
    }
    return NULL;
}

static bool can_take_turns(const struct pg_optimize_state *state)
{
    bool can = !state->why_no_turns && !state->workloads_always_compile;
    PG_EACH (binary, &state->result->binaries)
        can &= pg_stash_find(&state->baseline, *binary) != NULL;
    return can;
}

static bool wants_lto(const struct pg_optimize_request *request)
{
    return request->tries_lto || request->effort == PG_EFFORT_MAX;
}

/* The default is built last. It wins most often, and then the tree already holds its build. */
static struct pg_error *try_table(struct search *search)
{
    const struct pg_optimize_state *state = search->state;
    const struct pg_compiler_flags *row = pg_compiler_flags(state->result->producer);
    struct pg_recipe recipe = search->untuned;
    for (size_t i = 0; row && i < row->candidate_count; i++) {
        recipe.tunings = row->candidates[i].tunings;
        if (row->candidates[i].effort <= state->request->effort)
            add_candidate(search, recipe);
    }
    if (!count_candidates(search))
        add_candidate(search, search->untuned);
    bool has_rivals = count_candidates(search) > 1 || wants_lto(state->request);
    search->times_candidates = has_rivals && can_take_turns(state);
    if (has_rivals && !search->times_candidates) {
        pg_show_note(state, pg_format("builds cannot take turns here, so only the default candidate is built"));
        state->result->candidates.count = 1;
    }
    for (size_t i = count_candidates(search); i--;) {
        if (i && !takes_turns(search))
            continue;
        PG_TRY(try_candidate(search, i));
        PG_TRY(need_usable(search));
    }
    return NULL;
}

static struct pg_error *try_extra(struct search *search, struct pg_recipe recipe, bool is_asked_for, size_t *ret)
{
    size_t count = count_candidates(search);
    *ret = add_candidate(search, recipe);
    search->entrants[*ret].is_extra |= *ret == count && !is_asked_for;
    return try_candidate(search, *ret);
}

/* The project's linker may lack LLVM's plugin, and GNU ar without the plugin writes archives that only lld can use. */
static struct pg_error *try_lto(struct search *search, size_t winner)
{
    const struct pg_optimize_state *state = search->state;
    struct pg_recipe recipe = candidate_at(search, winner)->recipe;
    pg_tunings possible = pg_recipe_possible_tunings(&state->last_build, &recipe, state->result->producer);
    size_t latest = winner;
    if (possible & PG_TUNING_BIT(PG_TUNING_THIN_LTO)) {
        bool has_lld_in_reserve = possible & ~recipe.tunings & PG_TUNING_BIT(PG_TUNING_LLD);
        recipe.tunings |= PG_TUNING_BIT(PG_TUNING_THIN_LTO);
        PG_TRY(try_extra(search, recipe, state->request->tries_lto && !has_lld_in_reserve, &latest));
        if (!search->entrants[latest].is_built && has_lld_in_reserve) {
            recipe.tunings |= PG_TUNING_BIT(PG_TUNING_LLD);
            PG_TRY(try_extra(search, recipe, state->request->tries_lto, &latest));
        }
    } else if (state->request->tries_lto) {
        pg_show_note(state, pg_format("ThinLTO is not tried: the project has its own LTO, or the compiler has none"));
    }
    if (!is_usable(search, latest) || !search->training->context_profile.count || !takes_turns(search))
        return NULL;
    recipe.kind = PG_RECIPE_CONTEXTS;
    return try_extra(search, recipe, false, &latest);
}

static void show_building(const struct pg_optimize_state *state)
{
    pg_show_step(state, "Building with the profile");
}

/* The project's own tests can take long, so only the winner runs them. */
static struct pg_error *install_winner(struct search *search, size_t *ret)
{
    struct pg_optimize_state *state = search->state;
    for (;;) {
        PG_TRY(choose(search, ret));
        if (count_candidates(search) > 1)
            pg_show_note(state, pg_format("chose candidate %zu", *ret + 1));
        if (search->in_tree != *ret)
            PG_TRY(put_in_tree(search, *ret));
        if (!is_usable(search, *ret))
            continue;
        pg_show_step(state, "Checking that the profile fits the new build, and that the build runs right");
        PG_TRY(pg_check_fit(state));
        PG_TRY(drop(search, *ret, pg_verify_build(state)));
        if (is_usable(search, *ret))
            return NULL;

        /* Without turns, a verification that fails can leave the baseline's build in the tree. */
        search->in_tree = NO_CANDIDATE;
        size_t last_resort = has_usable(search) ? NO_CANDIDATE : add_candidate(search, search->untuned);
        if (last_resort == NO_CANDIDATE || !candidate_at(search, last_resort)->why_dropped)
            show_building(state);
    }
}

static void warn_of_dropped(const struct search *search)
{
    for (size_t i = 0; i < count_candidates(search); i++) {
        const struct pg_candidate_result *candidate = candidate_at(search, i);
        if (candidate->why_dropped && !candidate->same_as &&
            (search->entrants[i].is_built || !search->entrants[i].is_extra))
            pg_warn(&search->state->result->warnings, "the candidate \"%s\" was dropped: %s", candidate->name,
                    candidate->why_dropped);
    }
}

struct pg_error *pg_search(struct pg_optimize_state *state, struct pg_training_outcome *training)
{
    /* With the normal effort, the timing may take as long as the run has taken so far. That keeps the whole run within
     * three times that of the quick effort. */
    double budget = state->request->effort == PG_EFFORT_MAX ? INFINITY : pg_seconds_now() - state->began;
    PG_CLEANUP(search_deinit) struct search search = {.state = state,
                                                      .training = training,
                                                      .untuned = state->result->recipe,
                                                      .in_tree = NO_CANDIDATE,
                                                      .budget_seconds = budget};
    show_building(state);
    PG_TRY(try_table(&search));
    size_t winner;
    if (wants_lto(state->request) && takes_turns(&search)) {
        PG_TRY(choose(&search, &winner));
        search.budget_seconds = budget;
        if (takes_turns(&search))
            PG_TRY(try_lto(&search, winner));
    }
    PG_TRY(install_winner(&search, &winner));
    candidate_at(&search, winner)->is_chosen = true;
    warn_of_dropped(&search);
    pg_warn_of_other_compiler(state, &training->hot_units);
    return NULL;
}

bool pg_search_wants_stacks(const struct pg_optimize_state *state, const struct pg_recipe *recipe)
{
    return state->request->effort == PG_EFFORT_MAX && state->request->kind == PG_RECIPE_BEST && recipe->by_probes;
}
