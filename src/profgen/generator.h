/* What the steps of one conversion share. */
#pragma once

#include "binary/probes/probes.h"
#include "profgen/contexts.h"
#include "profgen/coverage.h"
#include "profgen/generate.h"
#include "profgen/sources.h"

struct pg_generator {
    const struct pg_generate_options *options;
    struct pg_binary *binary;
    struct pg_profile *profile;
    bool by_probes;
    bool shortened; /* the counters come from text, whose stacks were shortened when it was written */
    struct pg_counters counters;
    struct pg_producer producer;
    struct pg_functions functions;
    struct pg_probes probes;
    pg_u32s owner_callers; /* the inline stack of each owner of probes */
    struct pg_frames frames;
    struct pg_sources sources;
    struct pg_coverage coverage;
    struct pg_table callees;
    struct pg_ledgers ledgers;
};

void pg_generator_init(struct pg_generator *generator, struct pg_binary *binary,
                       const struct pg_generate_options *options, struct pg_profile *profile);
void pg_generator_deinit(struct pg_generator *generator);
#define PG_AUTO_GENERATOR __attribute__((cleanup(pg_generator_deinit)))

/* Loads the functions and probes that the summed counters touch, or else those that the profile names. */
struct pg_error *pg_generator_load(struct pg_generator *generator, bool from_profile);

/* The first error that looking up sources met. */
struct pg_error *pg_generator_take_error(struct pg_generator *generator);

/* The name of the function that a branch to pc calls, or 0. */
uint32_t pg_generator_callee(struct pg_generator *generator, uint32_t pc);

/* Sums the ranges of a flat profile, with zeros for the rest of their functions. */
void pg_generator_cover_functions(struct pg_generator *generator);

static inline struct pg_place pg_probe_place(const struct pg_generator *generator, const struct pg_probe *probe)
{
    return (struct pg_place){generator->owner_callers.items[probe->owner],
                             generator->probes.owners.items[probe->owner].name, pg_location_of(probe->index, 0)};
}

static inline struct pg_context_limits pg_generator_limits(const struct pg_generator *generator)
{
    return (struct pg_context_limits){generator->options->compress_recursion, generator->options->max_context_depth};
}

/* Enters a range of a profile by lines in the ledger. The range's first instruction decides. */
static inline void pg_generator_account_lines(struct pg_generator *generator, const struct pg_counter *range,
                                              bool has_context)
{
    struct pg_ledger *ledger = &generator->ledgers.ranges;
    if (!pg_source_at(&generator->sources, range->from).place.name)
        pg_ledger_drop(ledger, PG_DROP_NO_DEBUG_INFO, range->count);
    else if (!has_context)
        pg_ledger_drop(ledger, PG_DROP_STACK_LOST, range->count);
    else
        pg_count_add(&ledger->kept, range->count);
}

/* counter_contexts.c: settles the counters, with the contexts that this kind of profile is made from. */
struct pg_error *pg_generator_settle(struct pg_generator *generator);

/* by_lines.c and by_probes.c: fill the profile. */
void pg_count_flat_lines(struct pg_generator *generator);
void pg_count_context_lines(struct pg_generator *generator);
void pg_count_flat_probes(struct pg_generator *generator);
void pg_count_context_probes(struct pg_generator *generator);

/* for_gcc.c: gives a flat profile the functions and discriminators that gcc looks up. It renumbers the names, so the
 * generator's tables of functions and sources are of no use afterwards. */
struct pg_error *pg_generator_fit_to_gcc(struct pg_generator *generator);

/* finish.c: thresholds, the pre-inliner, trimming and nesting. */
struct pg_error *pg_generator_finish(struct pg_generator *generator, struct pg_generate_stats *stats);
