#include "optimize/reuse/pass_flags.h"

#include <inttypes.h>
#include <libgen.h>
#include <unistd.h>

#include "profile/encoding.h"
#include "reader/reader.h"
#include "writer/writer.h"

/* No row of the table of flags starts later than this, counted as in a variant. */
enum { LAST_RELEASE = 200 };

/* gcc refuses a profile in any other version of the format than its own. */
static const char *copy_for(struct pg_reuse_state *state, uint64_t hash, uint32_t gcov_version)
{
    PG_AUTO_FREE char *suffix = gcov_version && gcov_version != state->stored.gcov_version
                                    ? pg_format(".%" PRIu32 ".prof", gcov_version)
                                    : pg_format(".prof");
    return pg_history_path(&state->history, hash, suffix);
}

struct pg_error *pg_keep_profile(struct pg_reuse_state *state, struct pg_str bytes, uint64_t *hash)
{
    *hash = pg_hash_more(0, bytes);
    PG_TRY(pg_history_keep(&state->history, *hash, ".prof", bytes));
    struct pg_write_options options = state->stored.format;
    for (uint32_t version = 1; state->stored.gcov_version && version <= PG_GCOV_LAST_VERSION; version++) {
        const char *path = copy_for(state, *hash, version);
        if (access(path, F_OK) == 0)
            continue;
        PG_AUTO_PROFILE struct pg_profile profile = {0};
        PG_TRY(pg_profile_decode(&profile, bytes, state->stored.path, NULL));
        options.gcov_version = version;
        PG_TRY(pg_profile_write(&profile, &options, path));
    }
    return NULL;
}

static void hide_directory(const char *option, const char *directory, struct pg_arena *arena, pg_words *flags)
{
    if (!directory || strcmp(directory, "/") == 0)
        return;
    PG_AUTO_FREE char *flag = pg_format("%s=%s=.", option, directory);
    const char *copy = pg_arena_copy(arena, flag, strlen(flag));
    pg_vec_push(flags, copy);
}

/* The added debug information names directories, which a build without any would not. The profile is likely to be at
 * the top of the sources. cargo compiles a dependency in its own directory, which the program's messages name. */
static void hide_directories(const struct pg_reuse_state *state, enum pg_compiler compiler, struct pg_arena *arena,
                             pg_words *flags)
{
    const char *option = compiler == PG_COMPILER_RUSTC ? "--remap-path-prefix" : "-fdebug-prefix-map";
    PG_AUTO_FREE char *profile = pg_real_path(state->stored.path);
    PG_AUTO_FREE char *as_in_shell = get_current_dir_name();
    hide_directory(option, profile ? dirname(profile) : NULL, arena, flags);
    hide_directory(option, state->history.project, arena, flags);
    if (as_in_shell && strcmp(as_in_shell, state->history.project) != 0)
        hide_directory(option, as_in_shell, arena, flags);
    if (compiler != PG_COMPILER_RUSTC)
        hide_directory(option, PG_HOOK_DIRECTORY_MARK, arena, flags);
}

static void add_layout_flags(struct pg_reuse_state *state, enum pg_compiler compiler, struct pg_arena *arena,
                             struct pg_build_flags *flags)
{
    const struct pg_pass *pass = &state->pass;
    bool is_for_propeller = compiler == PG_COMPILER_CLANG && (pass->maps_blocks || pass->plan.layout);
    if (state->post_link == PG_POST_LINK_BOLT || is_for_propeller)
        pg_recipe_for_post_link(state->post_link, flags);
    if (is_for_propeller && pass->plan.layout)
        pg_recipe_use_propeller(pg_history_path(&state->history, pass->plan.layout, ".clusters"),
                                pg_history_path(&state->history, pass->plan.layout, ".order"), arena, flags);
}

static void fill_variant(struct pg_reuse_state *state, struct pg_producer release, struct pg_arena *arena,
                         struct pg_flag_variant *variant)
{
    PG_CLEANUP(pg_build_flags_deinit) struct pg_build_flags one = {0};
    pg_words *flags = &one.added[release.compiler];
    struct pg_recipe recipe = pg_stored_recipe_for(&state->stored, release);
    if (state->pass.keeps_probes)
        recipe.tunings &= ~PG_TUNING_BIT(PG_TUNING_REMOVE_PROBES);
    struct pg_compiler_use use = {.release = release, .has_lto = variant->facts & PG_HOOK_VARIANT_LTO};
    const char *profile = copy_for(state, state->pass.plan.profile, pg_producer_gcov_version(release));
    pg_stored_profile_flags(&state->stored, &recipe, use, profile, arena, flags);
    add_layout_flags(state, release.compiler, arena, &one);
    if (!(variant->facts & PG_HOOK_VARIANT_DEBUG_INFO))
        hide_directories(state, release.compiler, arena, flags);

    /* If the project asks for a record of the command line, that would have the path of the private copy. */
    if (release.compiler == PG_COMPILER_CLANG)
        PG_ADD_WORDS(flags, "-fno-record-command-line", "-gno-record-command-line");
    pg_vec_append(&variant->flags, flags->items, flags->count);
}

static struct pg_producer release_of(enum pg_compiler compiler, uint32_t number)
{
    return compiler == PG_COMPILER_RUSTC ? (struct pg_producer){compiler, 1, number}
                                         : (struct pg_producer){compiler, number, 0};
}

static bool need_same_flags(struct pg_producer a, struct pg_producer b)
{
    return pg_compiler_flags(a) == pg_compiler_flags(b) && pg_producer_gcov_version(a) == pg_producer_gcov_version(b);
}

void pg_pass_flags(struct pg_reuse_state *state, struct pg_arena *arena, struct pg_build_flags *ret)
{
    ret->saves_unstripped = true;
    ret->keep_symbols = state->post_link == PG_POST_LINK_BOLT;
    ret->removes_probes = state->stored.file.recipe.by_probes && !state->pass.keeps_probes;
    pg_vec_append(&ret->excluded, state->excluded.items, state->excluded.count);
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++) {
        for (uint32_t since = 0; since <= LAST_RELEASE && pg_stored_profile_suits(&state->stored, compiler); since++) {
            if (since && need_same_flags(release_of(compiler, since - 1), release_of(compiler, since)))
                continue;
            for (unsigned facts = 0; facts <= PG_HOOK_VARIANT_FACTS; facts++) {
                pg_vec_push(&ret->variants, (struct pg_flag_variant){compiler, since, facts, {0}});
                fill_variant(state, release_of(compiler, since), arena, &pg_vec_last(&ret->variants));
            }
        }
    }
}
