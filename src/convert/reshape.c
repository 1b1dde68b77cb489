#include "convert/reshape.h"

#include <inttypes.h>

#include "os/input.h"
#include "profile/gcc_fold.h"
#include "profile/gcc_namesakes.h"
#include "profile/layout.h"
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

static void remove_gcc_namesakes(const struct pg_reshape_options *options, struct pg_profile *profile,
                                 pg_warnings *warnings)
{
    PG_AUTO_FREE struct pg_conflicts removed = {0};
    pg_gcc_remove_namesakes(profile, pg_gcc_version(profile, options->write.gcov_version), &removed);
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
