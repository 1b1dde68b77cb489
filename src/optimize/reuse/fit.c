#include "optimize/reuse/fit.h"

#include "check/check.h"
#include "optimize/reuse/pass_flags.h"
#include "optimize/reuse/products.h"
#include "optimize/reuse/tree.h"
#include "optimize/transaction/files.h"
#include "optimize/units.h"
#include "profile/count_changes.h"
#include "reader/reader.h"
#include "refresh/refresh.h"
#include "writer/writer.h"

/* Shares of the profile. Some code is meant to lack the flags if the recipe excludes files, or if the build also has a
 * compiler that cannot read the profile, of which optimize only warns. */
static const double hot_share = 0.1, hot_share_in_mixed_build = 0.5;

#define ADVICE_TO_REACH                                                                                                \
    "compile it with the profile's compiler, and let each sub-build keep LD_PRELOAD, which carries the flags\n"        \
    "if the code is left from an earlier build, " PG_ADVICE_TO_CLEAN

/* Where a function of the profile was found. A later value wins. */
enum reach { NOT_FOUND, WITHOUT_FLAGS, WITH_FLAGS };

struct reach_search {
    struct pg_reuse_state *state;
    struct pg_profile profile;
    uint8_t *reaches;             /* by name id */
    struct pg_names tree_sources; /* base names; listed when they are first needed */
    bool has_listed_tree;
};

static void search_deinit(struct reach_search *search)
{
    pg_profile_deinit(&search->profile);
    free(search->reaches);
    pg_names_deinit(&search->tree_sources);
}

static struct pg_error *note_source(void *names, const char *path, const struct stat *facts)
{
    (void)facts;
    if (pg_is_source_name(path))
        pg_names_intern(names, pg_str_base_name(pg_str_of(path)));
    return NULL;
}

/* Every function of a profile had debug information in training. Code that comes ready-made with its own, such as
 * Rust's standard library, never gets a profile and is not counted against the build. */
static struct pg_error *judge_unit(struct reach_search *search, struct pg_compile_unit *unit, enum reach *ret)
{
    const struct pg_history *history = &search->state->history;
    *ret = WITHOUT_FLAGS;
    if (!unit)
        return NULL;
    PG_TRY(pg_compile_unit_index(unit));
    struct pg_str name = pg_str_base_name(unit->name);
    *ret = WITH_FLAGS;
    if (pg_history_has_mark(history, name) || pg_str_find(unit->producer, "rustc") ||
        pg_str_starts(unit->producer, "GNU AS "))
        return NULL;
    if (!search->has_listed_tree)
        PG_TRY(pg_visit_files(history->project, history->directory, note_source, &search->tree_sources));
    search->has_listed_tree = true;
    PG_AUTO_FREE char *source = pg_unit_project_source(unit, history->project);
    if ((source && pg_is_source_name(source)) || pg_names_find(&search->tree_sources, name))
        *ret = WITHOUT_FLAGS;
    return NULL;
}

static struct pg_error *search_binary(struct reach_search *search, const char *path, pg_words *with_debug_info)
{
    PG_CLEANUP(pg_binary_close_variable) struct pg_binary *binary = NULL;
    struct pg_error *error = pg_binary_open(path, NULL, &binary);
    if (pg_error_is(error, PG_ERROR_NO_MEMORY))
        return error;
    pg_error_destroy(error);

    /* The build may also make programs for an architecture that profgen cannot read. */
    if (!binary)
        return NULL;
    if (binary->debug_elf) {
        PG_TRY(pg_debug_open(binary->debug, search->state->request->threads));
        pg_vec_push(with_debug_info, path);
    }
    PG_EACH (symbol, &binary->symbols.all) {
        uint32_t name =
            pg_names_find(&search->profile.names, pg_name_canonical(pg_symbol_name(&binary->symbols, symbol)));
        if (!name || !symbol->is_function || search->reaches[name] == WITH_FLAGS)
            continue;
        enum reach reach;
        PG_TRY(judge_unit(search, binary->debug_elf ? pg_debug_unit_at(binary->debug, symbol->pc) : NULL, &reach));
        search->reaches[name] = (uint8_t)reach;
    }
    return NULL;
}

/* Adds each node's samples to the function whose code holds them. */
static void weigh_functions(const struct pg_profile *profile, const struct pg_node *node, uint64_t *weights)
{
    PG_EACH (child, &node->children) {
        const struct pg_node *function = child->node;
        pg_count_add(&weights[function->name],
                     profile->kind.contexts ? pg_node_line_sum(function) : pg_tree_line_sum(function));
        if (profile->kind.contexts)
            weigh_functions(profile, function, weights);
    }
}

/* The share of the profile whose functions have this reach. Unless it is NULL, `hottest` gets the first of those. */
static double share_with(const struct reach_search *search, enum reach reach, uint32_t *hottest)
{
    const struct pg_profile *profile = &search->profile;
    PG_AUTO_FREE uint64_t *weights = pg_alloc(profile->names.all.count + 1, sizeof *weights);
    weigh_functions(profile, &profile->root, weights);
    double all = 0, part = 0;
    for (uint32_t name = 1; name < profile->names.all.count; name++) {
        all += (double)weights[name];
        if (search->reaches[name] != reach)
            continue;
        part += (double)weights[name];
        if (hottest && weights[name] > weights[*hottest])
            *hottest = name;
    }
    return all > 0 ? part / all : 0;
}

/* A static library may hold hot code that none of the build's programs links. */
static struct pg_error *search_build(struct reach_search *search, pg_words *with_debug_info)
{
    PG_AUTO_FREE pg_words binaries = {0};
    pg_list_binaries(search->state, &binaries);
    PG_EACH (binary, &binaries)
        PG_TRY(search_binary(search, *binary, with_debug_info));
    const char *linked = NULL;
    if (share_with(search, NOT_FOUND, NULL) >= hot_share)
        PG_TRY(pg_link_static_libraries(search->state, &linked));
    return linked ? search_binary(search, linked, with_debug_info) : NULL;
}

static struct pg_error *judge_reach(const struct reach_search *search)
{
    const struct pg_profile *profile = &search->profile;
    uint32_t hottest = 0;
    double missed = share_with(search, WITHOUT_FLAGS, &hottest);
    if (missed < hot_share)
        return NULL;
    struct pg_reuse_state *state = search->state;
    PG_AUTO_FREE char *what = pg_format("%.0f%% of the hot code, such as %s, did not get the profile", 100 * missed,
                                        pg_names_text(&profile->names, hottest).data);
    bool is_mixed = state->excluded.count || pg_history_has_mark(&state->history, pg_str_of(PG_MARK_MIXED_BUILD));
    state->misses_hot_code = !is_mixed || missed > hot_share_in_mixed_build;
    if (state->misses_hot_code && state->request->least_fit > 0)
        return pg_error_new(PG_ERROR_USAGE, "%s\n" ADVICE_TO_REACH, what);
    if (!state->warnings->count)
        pg_warn(state->warnings, "%s\n" ADVICE_TO_REACH, what);
    return NULL;
}

struct pg_error *pg_measure_fit(struct pg_reuse_state *state, struct pg_profile_fit *ret)
{
    const char *profile = pg_history_path(&state->history, state->pass.plan.profile, ".prof");
    ret->binaries.count = 0;
    *ret = (struct pg_profile_fit){.binaries = ret->binaries};
    {
        PG_CLEANUP(search_deinit) struct reach_search search = {.state = state};
        PG_TRY(pg_profile_read(&search.profile, profile));
        search.reaches = pg_alloc(search.profile.names.all.count + 1, sizeof *search.reaches);
        PG_TRY(search_build(&search, &ret->binaries));
        PG_TRY(judge_reach(&search));
    }
    if (!ret->binaries.count)
        return NULL;
    struct pg_check_request request = {.profile = profile,
                                       .binaries = ret->binaries.items,
                                       .binary_count = ret->binaries.count,
                                       .threads = state->request->threads};
    PG_CLEANUP(pg_check_deinit) struct pg_check check = {0};
    PG_TRY(pg_check_profile(&request, &check));
    double weight = (double)PG_MAX(check.weight, 1);
    ret->applies = (double)(check.applied - check.salvaged) / weight;
    ret->refreshable = (double)check.refreshable / weight;
    ret->changed = ((double)check.lost[PG_LOSS_CHECKSUM] + (double)check.salvaged) / weight;
    ret->unverified = (double)check.lost[PG_LOSS_NO_PROBES] / weight;
    return NULL;
}

struct pg_error *pg_refresh_copy(struct pg_reuse_state *state, const pg_words *binaries, struct pg_plan *ret)
{
    const struct pg_stored_profile *stored = &state->stored;
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    PG_TRY(pg_profile_decode(&profile, pg_buffer_str(&stored->bytes), stored->path, NULL));
    PG_CLEANUP(pg_target_build_deinit) pg_target_build target = {0};
    PG_TRY(pg_target_build_open(&target, binaries->items, binaries->count, NULL));
    PG_CLEANUP(pg_refresh_report_deinit) struct pg_refresh_report report = {0};
    PG_TRY(pg_target_build_check_unchanged(&target, pg_refresh(&profile, &target, state->request->threads, &report)));
    *ret =
        (struct pg_plan){.kept_millionths = (uint64_t)(1e6 * (double)report.kept / (double)PG_MAX(report.weight, 1))};
    PG_AUTO_FREE pg_buffer bytes = {0};
    if (report.is_changed && report.kept)
        PG_TRY(pg_profile_encode(&profile, &stored->format, &bytes));
    return pg_keep_profile(state, pg_buffer_str(bytes.count ? &bytes : &stored->bytes), &ret->profile);
}
