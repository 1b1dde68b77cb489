#include "convert/reshape.h"

#include <inttypes.h>

#include "os/input.h"
#include "profile/encoding.h"
#include "profile/gcc_fold.h"
#include "profile/layout.h"
#include "profile/merge.h"
#include "profile/removal.h"
#include "profile/summary.h"

/* The file has a name on each line. */
static struct pg_error *add_symbols(struct pg_profile *profile, const char *path)
{
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_input_load(path, &bytes));
    struct pg_str text = pg_buffer_str(&bytes);
    if (pg_str_find_last(text, '\0'))
        return pg_error_new(PG_ERROR_USAGE,
                            "%s: not a list of symbols\n--prof-sym-list needs text with one name on each line", path);
    pg_str_eat_byte_order_mark(&text);
    while (text.size) {
        struct pg_str name = pg_str_trim(pg_str_cut_line(&text));
        if (name.size)
            pg_vec_push(&profile->symbols, pg_names_intern(&profile->names, name));
    }
    return NULL;
}

static void reduce_cold_contexts(const struct pg_reshape_options *options, struct pg_profile *profile,
                                 pg_warnings *warnings)
{
    struct pg_cold_options cold = options->cold;
    if (!cold.merge && !cold.trim)
        return;
    if (!options->cold_count_given) {
        struct pg_summary summary;
        pg_summary_of(profile, options->write.threads, &summary);
        cold.threshold = pg_summary_threshold(&summary, (uint32_t)options->cold_cutoff);
    }
    uint64_t conflicts = pg_profile_reduce_cold_contexts(profile, &cold).conflicts;
    if (!pg_profile_function_count(profile, options->write.threads))
        pg_warn(warnings, "nothing is left of the profile, because all of it is cold\n"
                          "leave out --sample-trim-cold-context, or set a lower --profile-summary-cold-count");
    if (conflicts)
        pg_warn(warnings,
                "checksum mismatch in %" PRIu64 " of the cold contexts that were to be merged\n"
                "their counts were left out; merge only profiles of the same source code",
                conflicts);
}

/* A name as gcc looks it up. */
struct lookup_name {
    uint32_t file;
    bool is_in_two_files, is_counted;
};

struct namesake_removal {
    const struct pg_profile *profile;
    uint32_t version;
    struct pg_names names;
    PG_VEC(struct lookup_name) by_id;
    struct pg_conflicts removed; /* counts names */
};

static void namesake_removal_deinit(struct namesake_removal *removal)
{
    pg_names_deinit(&removal->names);
    free(removal->by_id.items);
    free(removal->removed.first.items);
}

static struct lookup_name *look_up(struct namesake_removal *removal, uint32_t name)
{
    struct pg_str text = pg_name_in_gcc(pg_names_text(&removal->profile->names, name), removal->version);
    uint32_t id = pg_names_intern(&removal->names, text);
    pg_vec_extend(&removal->by_id, id + (size_t)1);
    return &removal->by_id.items[id];
}

/* An inlinee is found through its caller. */
static bool is_namesake(void *context, const struct pg_node *caller, const struct pg_node *node)
{
    struct namesake_removal *removal = context;
    if (caller)
        return false;
    struct lookup_name *name = look_up(removal, node->name);
    if (name->is_in_two_files && !name->is_counted && !removal->removed.count++)
        pg_buffer_put(&removal->removed.first,
                      pg_name_in_gcc(pg_names_text(&removal->profile->names, node->name), removal->version));
    name->is_counted = true;
    return name->is_in_two_files;
}

/* Removes the functions that only their source files tell apart, if GCC's format has no files in the version that is
 * written, and so would add them up. What was inlined into them moves to the top level. */
static void remove_gcc_namesakes(const struct pg_reshape_options *options, struct pg_profile *profile,
                                 pg_warnings *warnings)
{
    uint32_t version = pg_gcc_version(profile, options->write.gcov_version);
    if (version >= PG_GCOV_WITH_FILES || !profile->gcc.files.all.count)
        return;
    PG_CLEANUP(namesake_removal_deinit) struct namesake_removal removal = {.profile = profile, .version = version};
    for (uint32_t id = 1; id < profile->names.all.count; id++) {
        uint32_t file = pg_gcc_function(&profile->gcc, id).file;
        struct lookup_name *name = look_up(&removal, id);
        name->is_in_two_files |= file && name->file && file != name->file;
        name->file = file ? file : name->file;
    }
    pg_profile_remove(profile,
                      &(struct pg_removal){.context = &removal, .removes_node = is_namesake, .moves_callees = true});
    struct pg_conflicts removed = removal.removed;
    if (removed.count)
        pg_warn(warnings,
                "the functions of %" PRIu64 " name%s, such as %.*s, are left out\n"
                "only their source files tell them apart, and only version 3 of GCC's format has those",
                removed.count, removed.count == 1 ? "" : "s", PG_STR_ARGS(pg_buffer_str(&removed.first)));
}

struct pg_error *pg_reshape(const struct pg_reshape_options *options, struct pg_profile *profile, pg_warnings *warnings)
{
    const struct pg_output_format *format = pg_output_format(options->write.format);
    reduce_cold_contexts(options, profile, warnings);
    if (options->flatten)
        pg_profile_flatten(profile);
    else if (options->nest && profile->kind.contexts)
        pg_profile_nest(profile, options->duplicate_into_base, options->write.threads);
    if (format->for_gcc)
        remove_gcc_namesakes(options, profile, warnings);
    if (profile->had_hashed_symbols && !options->drop_symbols && !options->symbol_list && format->holds_symbol_list)
        pg_warn(warnings, "a symbol list of MD5 hashes is left out, since clang 22 and older cannot read one\n"
                          "give the names with --prof-sym-list, or confirm this with --drop-profile-symbol-list");
    if (options->drop_symbols)
        profile->symbols.count = 0;
    return options->symbol_list ? add_symbols(profile, options->symbol_list) : NULL;
}
