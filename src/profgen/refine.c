#include "profgen/refine.h"

#include "base/phases.h"
#include "profgen/count/totals.h"
#include "profgen/preinline/preinliner.h"
#include "profile/cold.h"
#include "profile/layout.h"

struct refinement {
    struct pg_profile *profile;
    const struct pg_generate_options *options;
    struct pg_ledger *ledger; /* of counts */
};

static uint64_t line_sum_now(const struct refinement *refinement)
{
    return pg_profile_line_sum(refinement->profile, refinement->options->threads);
}

static void enter_changes(const struct refinement *refinement, enum pg_drop_reason reason,
                          struct pg_count_changes changes)
{
    pg_ledger_drop(refinement->ledger, reason, changes.dropped);
    pg_count_add(&refinement->ledger->read, changes.repeated);
}

static void reduce_cold(const struct refinement *refinement, const struct pg_cold_options *cold)
{
    pg_ledger_drop(refinement->ledger, PG_DROP_COLD, pg_profile_reduce_cold_contexts(refinement->profile, cold).counts);
}

static void treat_cold_contexts(const struct refinement *refinement, uint64_t threshold)
{
    const struct pg_generate_options *options = refinement->options;
    bool merge = options->merge_cold && (options->merge_cold_given || !options->preinliner.enabled);
    if (!merge && !options->trim_cold)
        return;
    struct pg_cold_options cold = {
        .threshold = threshold,
        .merge = merge,
        .kept_frames = options->max_cold_depth,
        .trim = options->trim_cold,
        .only_bases = options->preinliner.enabled && !merge, /* trimming alone respects the pre-inliner's decisions */
    };
    reduce_cold(refinement, &cold);
}

/* Every unit has its own function of these names, so a profile of one would be applied to all. */
static bool is_ambiguous(struct pg_str name)
{
    return pg_str_starts(name, "__cxx_global_var_init") || pg_str_starts(name, "__tls_init");
}

static bool clear_ambiguous(struct pg_node *node, void *context)
{
    const struct refinement *refinement = context;
    struct pg_profile *profile = refinement->profile;
    bool ambiguous = is_ambiguous(pg_names_text(&profile->names, node->name));
    if (ambiguous) {
        pg_ledger_drop(refinement->ledger, PG_DROP_AMBIGUOUS_NAME,
                       profile->kind.contexts ? pg_node_line_sum(node) : pg_tree_line_sum(node));
        pg_node_clear(node);
    }
    if (!ambiguous || profile->kind.contexts)
        pg_node_prune(profile, node, clear_ambiguous, context);
    return ambiguous && !profile->kind.contexts;
}

/* Returns whether any name is ambiguous. */
static bool remove_ambiguous(struct refinement *refinement)
{
    struct pg_profile *profile = refinement->profile;
    bool any = false;
    PG_EACH (name, &profile->names.all)
        any |= is_ambiguous(name->text);
    if (any)
        pg_node_prune(profile, &profile->root, clear_ambiguous, refinement);
    return any;
}

static void mark_preinlined(struct pg_node *node)
{
    PG_EACH (child, &node->children) {
        child->node->attributes |= PG_SHOULD_BE_INLINED;
        mark_preinlined(child->node);
    }
}

static void refine_contexts(const struct refinement *refinement, const struct pg_symbolizer *symbolizer,
                            const struct pg_context_list *list, const struct pg_probe_zeros *zeros,
                            uint64_t *context_count)
{
    const struct pg_generate_options *options = refinement->options;
    struct pg_profile *profile = refinement->profile;
    pg_phase("survey_contexts");
    PG_CLEANUP(pg_context_survey_deinit) struct pg_context_survey survey = {0};
    pg_survey_contexts(&survey, profile, list, options->threads);
    *context_count = survey.context_count;
    refinement->ledger->read = survey.summary.total;
    if (options->preinliner.enabled)
        enter_changes(refinement, PG_DROP_PREINLINER, pg_preinline(profile, list, &survey, symbolizer, options));
    pg_phase("refine_profile");
    pg_probe_zeros_replace_marks(zeros, profile, options->threads);

    /* llvm-profgen takes every context that is not hot for cold. */
    treat_cold_contexts(refinement, options->hot_count_given
                                        ? options->hot_count
                                        : pg_summary_threshold(&survey.summary, (uint32_t)options->hot_cutoff));
    if (options->nest)
        enter_changes(refinement, PG_DROP_INLINED_CALL,
                      pg_profile_nest(profile, options->duplicate_into_base, options->threads));
}

static void refine_flat(const struct refinement *refinement)
{
    pg_phase("refine_profile");
    struct pg_profile *profile = refinement->profile;
    refinement->ledger->read = line_sum_now(refinement);
    if (!refinement->options->trim_cold)
        return;
    struct pg_summary summary;
    pg_summary_of(profile, refinement->options->threads, &summary);
    struct pg_cold_options cold = {.threshold = pg_cold_threshold(refinement->options, &summary), .trim = true};
    reduce_cold(refinement, &cold);
}

void pg_refine(struct pg_profile *profile, const struct pg_context_list *list, const struct pg_probe_zeros *zeros,
               const struct pg_symbolizer *symbolizer, const struct pg_generate_options *options,
               struct pg_generate_stats *stats)
{
    struct refinement refinement = {profile, options, &stats->ledgers.counts};
    stats->with_contexts = profile->kind.contexts;
    stats->trimmed = options->trim_cold;
    stats->zeros_for_all = options->fill_zero_for_all;
    stats->undescribed_probes = symbolizer->probes.undescribed;
    if (profile->kind.contexts)
        refine_contexts(&refinement, symbolizer, list, zeros, &stats->contexts);
    else
        refine_flat(&refinement);
    if (options->mark_all_preinlined)
        mark_preinlined(&profile->root);
    profile->kind.preinlined |= options->mark_all_preinlined;
    bool may_have_changed = remove_ambiguous(&refinement) || stats->with_contexts || options->trim_cold;
    refinement.ledger->kept = may_have_changed ? line_sum_now(&refinement) : refinement.ledger->read;
    if (options->symbol_list)
        PG_EACH (range, &symbolizer->functions.by_start)
            pg_vec_push(&profile->symbols, symbolizer->functions.all.items[range->function].name);
}
