#include "profgen/generate.h"

#include "profgen/generator.h"
#include "profgen/unsymbolized.h"
#include "profile/summary.h"

struct pg_generate_options pg_generate_defaults(void)
{
    return (struct pg_generate_options){
        .threads = 1,
        .functions_from_symbols = true,
        .compress_recursion = -1,
        .max_context_depth = -1,
        .max_unsymbolized_depth = -1,
        .infer_missing_frames = true,
        .max_search_depth = INT32_MAX,
        .hot_cutoff = PG_SUMMARY_HOT,
        .cold_cutoff = PG_SUMMARY_COLD,
        .preinliner = {.enabled = true,
                       .context_cost = true,
                       .sort_cycles = true,
                       .multiplier = 100,
                       .growth_limit = 12,
                       .limit_min = 100,
                       .limit_max = 50000,
                       .hot_threshold = 1500},
        .merge_cold = true,
        .max_cold_depth = 1,
        .nest = true,
        .use_offset = true,
    };
}

struct pg_error *pg_generate_check(const struct pg_binary *binary, const struct pg_generate_options *options)
{
    bool enough = !options->dwarf_correlation && options->functions_from_symbols && pg_probes_file(binary) &&
                  binary->symbols.complete;
    return enough ? NULL : pg_binary_need_debug(binary);
}

static bool needs_sizes(const struct pg_generate_options *options, bool contexts)
{
    return contexts && options->preinliner.enabled && options->preinliner.context_cost;
}

static struct pg_error *generate(struct pg_generator *generator, struct pg_generate_stats *stats)
{
    /* Probes and symbols are enough without DWARF, except to size functions for the pre-inliner. */
    bool contexts = generator->counters.kind != PG_CONTEXTS_NONE;
    PG_TRY(pg_generate_check(generator->binary, generator->options));
    if (needs_sizes(generator->options, contexts))
        PG_TRY(pg_binary_need_debug(generator->binary));
    generator->profile->kind = (struct pg_profile_kind){.contexts = contexts,
                                                        .probes = generator->by_probes,
                                                        .flow_sensitive = generator->binary->symbols.flow_sensitive};
    PG_TRY(pg_generator_settle(generator));
    PG_TRY(pg_generator_load(generator, false));
    if (generator->by_probes)
        (contexts ? pg_count_context_probes : pg_count_flat_probes)(generator);
    else
        (contexts ? pg_count_context_lines : pg_count_flat_lines)(generator);
    if (generator->options->for_gcc && !contexts)
        PG_TRY(pg_generator_fit_to_gcc(generator));
    pg_counters_deinit(&generator->counters);
    PG_TRY(pg_generator_finish(generator, stats));
    stats->producer = generator->producer;
    return NULL;
}

static void take_counters(struct pg_generator *generator, struct pg_counters *counters)
{
    generator->counters = *counters;
    generator->ledgers.ranges = counters->ledger;
    *counters = (struct pg_counters){0};
}

struct pg_error *pg_generate(struct pg_binary *binary, struct pg_counters *counters,
                             const struct pg_generate_options *options, struct pg_profile *profile,
                             struct pg_generate_stats *stats)
{
    PG_AUTO_GENERATOR struct pg_generator generator;
    pg_generator_init(&generator, binary, options, profile);
    take_counters(&generator, counters);
    return generate(&generator, stats);
}

struct pg_error *pg_generate_from_text(struct pg_binary *binary, const char *const *paths, size_t count,
                                       const struct pg_generate_options *options, struct pg_profile *profile,
                                       struct pg_generate_stats *stats)
{
    PG_AUTO_GENERATOR struct pg_generator generator;
    pg_generator_init(&generator, binary, options, profile);
    generator.shortened = true;
    for (size_t i = 0; i < count; i++) {
        PG_TRY(pg_unsymbolized_read(&generator, paths[i], i == 0));

        /* So that memory follows the distinct counters, not the number of files. */
        const struct pg_counter_set *branches = &generator.counters.branches;
        if (i + 1 < count && branches->added.count > 2 * branches->summed.count)
            PG_TRY(pg_counters_sum(&generator.counters, options->threads));
    }
    return generate(&generator, stats);
}

struct pg_error *pg_generate_again(struct pg_binary *binary, const struct pg_generate_options *options,
                                   struct pg_profile *profile, struct pg_generate_stats *stats)
{
    PG_AUTO_GENERATOR struct pg_generator generator;
    pg_generator_init(&generator, binary, options, profile);
    if (options->symbol_list || needs_sizes(options, profile->kind.contexts)) {
        PG_TRY(pg_binary_need_debug(binary));
        PG_TRY(pg_generator_load(&generator, true));
    }
    return pg_generator_finish(&generator, stats);
}

struct pg_error *pg_generate_text(struct pg_binary *binary, struct pg_counters *counters,
                                  const struct pg_generate_options *options, pg_buffer *out,
                                  struct pg_generate_stats *stats)
{
    PG_AUTO_PROFILE struct pg_profile names = {0};
    PG_AUTO_GENERATOR struct pg_generator generator;
    pg_generator_init(&generator, binary, options, &names);
    take_counters(&generator, counters);

    /* The text holds every range, even those that a profile would drop. */
    *stats = (struct pg_generate_stats){.ledgers.ranges = generator.ledgers.ranges};
    PG_EACH (entry, &generator.counters.ranges.added)
        pg_count_add(&stats->ledgers.ranges.kept, entry->counter.count);
    PG_TRY(pg_generator_settle(&generator));
    return pg_unsymbolized_write(&generator, out);
}
