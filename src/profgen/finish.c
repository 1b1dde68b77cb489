/* What happens to a profile once it has its counts. */
#include "profgen/generator.h"
#include "profgen/preinliner.h"
#include "profgen/totals.h"
#include "profile/cold.h"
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

static void treat_cold_contexts(struct pg_generator *generator, uint64_t threshold)
{
    const struct pg_generate_options *options = generator->options;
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
    pg_profile_reduce_cold_contexts(generator->profile, &cold);
    account_step(generator, PG_DROP_COLD, generator->ledgers.counts.kept);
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
        pg_summary_of(generator->profile, generator->options->threads, &summary);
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
    pg_summary_of(profile, generator->options->threads, &summary);
    struct pg_cold_options cold = {.threshold = pg_cold_threshold(generator->options, &summary), .trim = true};
    pg_profile_reduce_cold_contexts(profile, &cold);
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
        PG_EACH (part, &generator->functions.by_start)
            pg_vec_push(&profile->symbols, generator->functions.all.items[part->function].name);
    return pg_generator_take_error(generator);
}
