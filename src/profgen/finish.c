/* What happens to a profile once it has its counts. */
#include "profgen/generator.h"
#include "profgen/preinliner.h"
#include "profgen/totals.h"
#include "profile/layout.h"
#include "profile/summary.h"

static void drop_counts(struct pg_generator *generator, enum pg_drop_reason reason, uint64_t amount)
{
    struct pg_ledger *ledger = &generator->ledgers.counts;
    amount = PG_MIN(amount, ledger->kept);
    pg_ledger_drop(ledger, reason, amount);
    ledger->kept -= amount;
}

/* Charges a step with whatever the profile now lacks of the counts that it had before that step. */
static void account_step(struct pg_generator *generator, enum pg_drop_reason reason, uint64_t before)
{
    drop_counts(generator, reason, before - PG_MIN(before, pg_node_line_sum(&generator->profile->root)));
}

/* The node of the context's innermost frames, in a trie of its own. */
static struct pg_node *inner_context(struct pg_profile *profile, struct pg_node *root, const struct pg_node *node,
                                     uint64_t depth)
{
    bool outermost = depth <= 1 || !node->parent->parent;
    return pg_node_child(profile, outermost ? root : inner_context(profile, root, node->parent, depth - 1),
                         outermost ? 0 : node->site, node->name);
}

static void restore_merged(struct pg_profile *profile, const struct pg_node *merged, struct pg_node *node,
                           uint64_t least)
{
    if (merged->has_samples && (merged->total >= least || node->has_samples))
        pg_node_add(profile, node, merged);
    PG_EACH (child, &merged->children)
        restore_merged(profile, child->node, pg_node_child(profile, node, child->node->site, child->node->name), least);
}

static void treat_cold_contexts(struct pg_generator *generator, uint64_t threshold)
{
    const struct pg_generate_options *options = generator->options;
    struct pg_profile *profile = generator->profile;
    bool merge = options->merge_cold && (options->merge_cold_given || !options->preinliner.enabled);
    if (!merge && !options->trim_cold)
        return;

    /* Trimming alone respects the pre-inliner's decisions. */
    bool only_bases = options->preinliner.enabled && !merge;
    PG_AUTO_FREE pg_nodes nodes = {0};
    struct pg_node merged = {0};
    pg_profile_nodes(profile, &nodes);
    PG_EACH (item, &nodes) {
        struct pg_node *node = *item;
        if (!node->has_samples || node->total >= threshold || (only_bases && node->parent->parent))
            continue;
        if (merge)
            pg_node_add(profile, inner_context(profile, &merged, node, options->max_cold_depth), node);
        pg_node_clear(node);
    }
    restore_merged(profile, &merged, &profile->root, options->trim_cold ? threshold : 0);
    account_step(generator, PG_DROP_COLD, generator->ledgers.counts.kept);
}

static bool is_cold(struct pg_node *node, void *threshold)
{
    return node->total < *(uint64_t *)threshold;
}

/* Every unit has its own function of these names, so a profile of one would be applied to all. */
static bool is_ambiguous(struct pg_str name)
{
    return pg_str_starts(name, "__cxx_global_var_init") || pg_str_starts(name, "__tls_init");
}

static bool clear_ambiguous(struct pg_node *node, void *context)
{
    struct pg_profile *profile = context;
    bool ambiguous = is_ambiguous(pg_names_text(&profile->names, node->name));
    if (ambiguous)
        pg_node_clear(node);
    pg_node_prune(profile, node, clear_ambiguous, profile);
    return ambiguous && !profile->kind.contexts;
}

static void remove_ambiguous(struct pg_generator *generator)
{
    struct pg_profile *profile = generator->profile;
    bool any = false;
    PG_EACH (name, &profile->names.all)
        any |= is_ambiguous(name->text);
    if (!any)
        return;
    uint64_t before = pg_node_line_sum(&profile->root);
    pg_node_prune(profile, &profile->root, clear_ambiguous, profile);
    account_step(generator, PG_DROP_AMBIGUOUS_NAME, before);
}

static void mark_preinlined(struct pg_node *node)
{
    PG_EACH (child, &node->children) {
        child->node->attributes |= PG_SHOULD_BE_INLINED;
        mark_preinlined(child->node);
    }
}

static uint64_t count_contexts(const struct pg_node *node)
{
    uint64_t count = node->has_samples;
    PG_EACH (child, &node->children)
        count += count_contexts(child->node);
    return count;
}

static struct pg_error *finish_contexts(struct pg_generator *generator, uint64_t *contexts)
{
    const struct pg_generate_options *options = generator->options;
    struct pg_summary summary;
    if (options->preinliner.enabled) {
        PG_TRY(pg_preinline(generator, &summary, contexts));
    } else {
        pg_summary_of(generator->profile, &summary);
        *contexts = count_contexts(&generator->profile->root);
    }
    generator->ledgers.counts.read = generator->ledgers.counts.kept = summary.total;
    if (options->preinliner.enabled)
        account_step(generator, PG_DROP_PREINLINER, summary.total);

    /* llvm-profgen takes every context that is not hot for cold. */
    treat_cold_contexts(generator, options->hot_count_given
                                       ? options->hot_count
                                       : pg_summary_threshold(&summary, (uint32_t)options->hot_cutoff));
    if (options->nest)
        drop_counts(generator, PG_DROP_INLINED_CALL, pg_profile_nest(generator->profile, options->duplicate_into_base));
    return NULL;
}

static void finish_flat(struct pg_generator *generator)
{
    struct pg_profile *profile = generator->profile;
    struct pg_ledger *ledger = &generator->ledgers.counts;
    ledger->read = ledger->kept = pg_node_line_sum(&profile->root);
    if (!generator->options->trim_cold)
        return;
    struct pg_summary summary;
    pg_summary_of(profile, &summary);
    pg_node_prune(profile, &profile->root, is_cold, &(uint64_t){pg_cold_threshold(generator->options, &summary)});
    account_step(generator, PG_DROP_COLD, ledger->read);
}

struct pg_error *pg_generator_finish(struct pg_generator *generator, struct pg_generate_stats *stats)
{
    const struct pg_generate_options *options = generator->options;
    struct pg_profile *profile = generator->profile;
    *stats = (struct pg_generate_stats){.with_contexts = profile->kind.contexts,
                                        .trimmed = options->trim_cold,
                                        .zeros_for_all = options->fill_zero_for_all,
                                        .undescribed_probes = generator->probes.undescribed};
    if (profile->kind.contexts)
        PG_TRY(finish_contexts(generator, &stats->contexts));
    else
        finish_flat(generator);
    if (options->mark_all_preinlined)
        mark_preinlined(&profile->root);
    profile->kind.preinlined |= options->mark_all_preinlined;
    remove_ambiguous(generator);
    stats->ledgers = generator->ledgers;
    if (options->symbol_list)
        PG_EACH (part, &generator->functions.parts)
            pg_vec_push(&profile->symbols, generator->functions.all.items[part->function].name);
    return pg_generator_take_error(generator);
}
