#include "profgen/generate.h"

#include "base/phases.h"
#include "counters/counters.h"
#include "counters/scale.h"
#include "profgen/context/naming.h"
#include "profgen/context/probe_contexts.h"
#include "profgen/context/stacks.h"
#include "profgen/count/accounting.h"
#include "profgen/count/context_lines.h"
#include "profgen/count/context_probes.h"
#include "profgen/count/flat.h"
#include "profgen/count/lookups.h"
#include "profgen/refine.h"
#include "profgen/symbolize/symbolizer.h"
#include "profile/encoding.h"
#include "profile/gcc_fold.h"
#include "profile/profile.h"

static struct pg_node *node_of(struct pg_profile *profile, const struct pg_symbolizer *symbolizer,
                               const struct pg_inline_frame *frame)
{
    struct pg_node *caller = frame->caller ? node_of(profile, symbolizer, frame->caller) : &profile->root;
    struct pg_node *node =
        pg_node_child(profile, caller, pg_stored_location(frame->site, symbolizer->whole_discriminators), frame->name);
    node->has_samples = true;
    return node;
}

/* Adds the sampled loads from vtables to a flat profile by lines. Their source places must have been looked up. Returns
 * the number of loads that have a place. */
static uint64_t count_vtable_loads(struct pg_profile *profile, const struct pg_symbolizer *symbolizer,
                                   const struct pg_counters *counters)
{
    struct pg_source_cursor cursor = {&symbolizer->sources, NULL};
    uint64_t placed = 0;
    PG_EACH (load, &counters->vtable_loads.all) {
        struct pg_place place = pg_source_at(&cursor, load->key.from).place;
        if (!place.frame)
            continue;
        struct pg_vtable_count count = {pg_stored_location(place.location, symbolizer->whole_discriminators),
                                        load->count,
                                        pg_names_intern(&profile->names, counters->vtables->items[load->key.to].name)};
        pg_vtable_counts_add(&profile->vtables, node_of(profile, symbolizer, place.frame), count);
        pg_count_add(&placed, load->count);
    }
    if (placed)
        pg_profile_sort_top(profile);
    return placed;
}

static void note_first_times(struct pg_profile *profile, const struct pg_symbolizer *symbolizer,
                             const struct pg_first_times *times)
{
    PG_EACH (first, &times->all) {
        uint32_t name = pg_function_name_at(&symbolizer->sources, (uint32_t)first->key);
        if (name)
            pg_gcc_note_time(&profile->gcc, name, first->value);
    }
}

static bool never_ran(struct pg_node *node, void *context)
{
    (void)context;
    return !node->total && !node->head;
}

/* Leaves `from` empty. */
static struct pg_error *move_folded(struct pg_profile *into, struct pg_profile *from, uint32_t version,
                                    bool hierarchical, unsigned threads)
{
    PG_AUTO_OUTLINE struct pg_outline outline = {0};
    PG_TRY(pg_outline_init(&outline, from, threads));
    pg_gcc_fold(into, &outline, version, hierarchical);
    into->kind = from->kind;
    pg_profile_deinit(from);
    return NULL;
}

/* Gives a flat profile the functions and discriminators that gcc looks up. It renumbers the profile's names, so the
 * symbolizer's are of no use afterwards. */
static struct pg_error *fit_to_gcc(struct pg_profile *profile, const struct pg_symbolizer *symbolizer,
                                   const struct pg_counters *counters, const struct pg_generate_options *options,
                                   struct pg_producer producer)
{
    uint32_t version = pg_gcc_version(profile, options->gcov_version);

    /* The discriminators are those of the binary's compiler, whichever version is written. */
    uint32_t native = pg_producer_gcov_version(producer);
    bool hierarchical = (native ? native : version) >= PG_GCOV_WITH_FILES;
    note_first_times(profile, symbolizer, &counters->first_times);

    /* The namesakes of a sampled function have zero counts. gcc 16 needs those, or it gives them the other's counts,
     * but gcc 12 can take a function whose counts are all zero for hot. */
    if (version < PG_GCOV_WITH_FILES && !options->fill_zero_for_all)
        pg_node_prune(profile, &profile->root, never_ran, NULL);

    /* A profile cannot be moved, so the result is copied back. Folding it again changes nothing. */
    PG_AUTO_PROFILE struct pg_profile folded = {0};
    PG_TRY(move_folded(&folded, profile, version, hierarchical, options->threads));
    return move_folded(profile, &folded, version, false, options->threads);
}

struct pg_error *pg_generate_check(const struct pg_binary *binary, const struct pg_generate_options *options)
{
    bool enough = pg_uses_probes(binary, options) && options->functions_from_symbols && binary->symbols.complete;
    return enough ? NULL : pg_binary_need_debug(binary);
}

static struct pg_context_limits limits_of(const struct pg_generate_options *options)
{
    return (struct pg_context_limits){options->compress_recursion, options->max_context_depth};
}

static void sum_counters(struct pg_counters *counters, bool by_probes, const struct pg_generate_options *options)
{
    pg_phase("sum_counters");
    if (by_probes && counters->kind == PG_CONTEXTS_OF_CALLS && !counters->shortened) {
        /* As unsigned numbers, the negative ones that mean no limit are the largest. */
        struct pg_context_limits limits = limits_of(options);
        limits.depth = (int64_t)PG_MIN((uint64_t)limits.depth, (uint64_t)options->max_unsymbolized_depth);
        pg_shorten_stacks(counters, limits, options->threads);
    }
    pg_counters_sum(counters, options->threads);
}

/* Enters the ranges in the ledger. For a profile by lines, naming the contexts does that on the way. */
static void account_and_name(struct pg_symbolizer *symbolizer, struct pg_counters *counters,
                             const struct pg_generate_options *options, struct pg_ledger *ledger)
{
    if (symbolizer->by_probes || counters->kind != PG_CONTEXTS_OF_CALLS) {
        pg_account_ranges(symbolizer, counters, options->threads, ledger);
        return;
    }
    pg_name_contexts(counters, symbolizer, limits_of(options), options->threads, ledger);
    if (pg_needs_sizes(options, true))
        pg_mark_sampled_functions(symbolizer, counters, options->threads);
}

struct pg_error *pg_build_profile(struct pg_binary *binary, struct pg_counters *counters,
                                  const struct pg_generate_options *options, struct pg_profile *profile,
                                  struct pg_generate_stats *stats)
{
    /* Probes and symbols are enough without DWARF, except to size functions for the pre-inliner. */
    bool contexts = counters->kind != PG_CONTEXTS_NONE;
    PG_TRY(pg_generate_check(binary, options));
    if (pg_needs_sizes(options, contexts))
        PG_TRY(pg_binary_need_debug(binary));

    /* Named contexts that were read from text keep their ids, since their names become the profile's. */
    profile->names = counters->names;
    counters->names = (struct pg_names){0};
    PG_AUTO_SYMBOLIZER struct pg_symbolizer symbolizer = pg_symbolizer_for(binary, options, &profile->names);
    profile->kind = (struct pg_profile_kind){
        .contexts = contexts, .probes = symbolizer.by_probes, .flow_sensitive = binary->symbols.flow_sensitive};
    *stats = (struct pg_generate_stats){.ledgers.ranges = counters->ledger};

    sum_counters(counters, symbolizer.by_probes, options);
    PG_TRY(pg_look_up_counters(&symbolizer, counters, options, profile));
    pg_phase("count_profile");
    pg_find_main_producer(&symbolizer, counters, options->threads, &stats->producer);
    profile->gcc.version = pg_producer_gcov_version(stats->producer);
    account_and_name(&symbolizer, counters, options, &stats->ledgers.ranges);
    pg_ledger_divide(&stats->ledgers.ranges, pg_periods_mean(counters->periods));
    pg_counters_to_samples(counters);

    PG_CLEANUP(pg_context_list_deinit) struct pg_context_list list = {0};
    PG_CLEANUP(pg_probe_zeros_deinit) struct pg_probe_zeros zeros = {0};
    if (!contexts) {
        uint32_t gcc_release = stats->producer.compiler == PG_COMPILER_GCC ? stats->producer.major : 0;
        pg_count_flat(profile, &symbolizer, counters, options, gcc_release);
        stats->vtable_loads = count_vtable_loads(profile, &symbolizer, counters);
    } else if (symbolizer.by_probes) {
        pg_find_probe_contexts(counters, &symbolizer, options);
        pg_probe_zeros_init(&zeros, &symbolizer.probes, pg_needs_sizes(options, contexts));
        pg_count_context_probes(profile, &zeros, counters, options->threads, &list);
    } else {
        pg_count_context_lines(profile, &symbolizer, counters, options, &list);
    }
    if (options->for_gcc && !contexts)
        PG_TRY(fit_to_gcc(profile, &symbolizer, counters, options, stats->producer));
    pg_counters_deinit(counters);
    pg_refine(profile, &list, &zeros, &symbolizer, options, stats);
    return NULL;
}

struct pg_error *pg_refine_profile(struct pg_binary *binary, const struct pg_generate_options *options,
                                   struct pg_profile *profile, struct pg_generate_stats *stats)
{
    *stats = (struct pg_generate_stats){0};
    PG_AUTO_SYMBOLIZER struct pg_symbolizer symbolizer = pg_symbolizer_for(binary, options, &profile->names);
    if (options->symbol_list || pg_needs_sizes(options, profile->kind.contexts)) {
        PG_TRY(pg_binary_need_debug(binary));
        PG_TRY(pg_look_up_profile(&symbolizer, options, profile));
    }
    PG_CLEANUP(pg_context_list_deinit) struct pg_context_list list = {0};
    if (profile->kind.contexts)
        pg_context_list_of(&list, profile);
    pg_refine(profile, &list, &(struct pg_probe_zeros){0}, &symbolizer, options, stats);
    return NULL;
}

struct pg_error *pg_prepare_counters(struct pg_binary *binary, struct pg_counters *counters,
                                     const struct pg_generate_options *options, struct pg_generate_stats *stats)
{
    PG_AUTO_SYMBOLIZER struct pg_symbolizer symbolizer = pg_symbolizer_for(binary, options, &counters->names);
    sum_counters(counters, symbolizer.by_probes, options);

    /* The counters keep every range, even those that a profile would drop. */
    *stats = (struct pg_generate_stats){.ledgers.ranges = counters->ledger};
    PG_EACH (range, &counters->ranges.summed)
        pg_count_add(&stats->ledgers.ranges.kept, range->count);
    if (symbolizer.by_probes || counters->kind != PG_CONTEXTS_OF_CALLS || !binary->debug_elf)
        return NULL;
    PG_TRY(pg_look_up_places(&symbolizer, counters, options->threads));
    pg_name_contexts(counters, &symbolizer, limits_of(options), options->threads, &(struct pg_ledger){0});
    return NULL;
}
