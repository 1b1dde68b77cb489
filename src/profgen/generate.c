#include "profgen/generate.h"

#include "profgen/generator.h"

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
    if (counters->names.all.count) {
        pg_frames_deinit(&generator->frames);
        generator->frames = counters->frames;
        generator->profile->names = counters->names;
        counters->frames = (struct pg_frames){0};
        counters->names = (struct pg_names){0};
    }
    generator->shortened = counters->shortened;
    generator->counters = *counters;
    generator->ledgers.ranges = counters->ledger;
    *counters = (struct pg_counters){0};
}

struct pg_error *pg_build_profile(struct pg_binary *binary, struct pg_counters *counters,
                                  const struct pg_generate_options *options, struct pg_profile *profile,
                                  struct pg_generate_stats *stats)
{
    PG_AUTO_GENERATOR struct pg_generator generator;
    pg_generator_init(&generator, binary, options, profile);
    take_counters(&generator, counters);
    return generate(&generator, stats);
}

struct pg_error *pg_refine_profile(struct pg_binary *binary, const struct pg_generate_options *options,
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

struct pg_error *pg_prepare_counters(struct pg_binary *binary, struct pg_counters *counters,
                                     const struct pg_generate_options *options, struct pg_generate_stats *stats)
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
    *counters = generator.counters;
    counters->frames = generator.frames;
    counters->names = names.names;
    generator.counters = (struct pg_counters){0};
    generator.frames = (struct pg_frames){0};
    names.names = (struct pg_names){0};
    return NULL;
}
