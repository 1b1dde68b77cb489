#include "convert/review.h"

#include <inttypes.h>
#include <math.h>

#include "convert/losses.h"
#include "profile/density.h"
#include "profile/summary.h"

static bool has_counts(const struct pg_node *node)
{
    PG_EACH (child, &node->children)
        if (has_counts(child->node))
            return true;
    return node->total || node->head;
}

static bool has_marked_name(const struct pg_node *node, const bool *marked)
{
    PG_EACH (child, &node->children)
        if (has_marked_name(child->node, marked))
            return true;
    return node->has_samples && marked[node->name];
}

/* Most programs have no such name at all, and then no node is visited. */
static bool has_unique_names(const struct pg_profile *profile)
{
    PG_AUTO_FREE bool *unique = pg_alloc(profile->names.all.count, sizeof *unique);
    bool any = false;
    for (uint32_t id = 0; id < profile->names.all.count; id++)
        any |= unique[id] = pg_str_find(pg_names_text(&profile->names, id), ".__uniq.");
    return any && has_marked_name(&profile->root, unique);
}

static struct pg_error *explain_empty(struct pg_review_subject subject)
{
    enum pg_hint hint = PG_HINT_NONE;
    const char *cause = "no sample falls in a function that the debug information lists; build that code with -g, or "
                        "with -gline-tables-only -fdebug-info-for-profiling";
    if (subject.generated->ledgers.counts.dropped[PG_DROP_NAMESAKE]) {
        cause = "each sampled function has the name of a different function, which gcc would give the same counts";
    } else if (subject.generated->trimmed) {
        hint = PG_HINT_NO_TRIMMING;
        cause = "all of it may have been trimmed as cold";
    } else if (subject.profile->kind.probes) {
        hint = PG_HINT_BY_LINES;
        cause = "no sample falls in code that has probes; build that code with -g -fpseudo-probe-for-profiling";
    }
    return pg_error_hinted(PG_ERROR_BAD_INPUT, hint, "the profile of %s would be empty\n%s", subject.binary, cause);
}

struct pg_error *pg_review_profile(struct pg_review_subject subject, uint64_t density_cutoff, double density_threshold,
                                   struct pg_review *ret, pg_warnings *warnings)
{
    const struct pg_profile *profile = subject.profile;
    ret->kind = profile->kind;
    ret->functions = pg_profile_function_count(profile, subject.threads);
    ret->unique_names = has_unique_names(profile);
    bool zeros_wanted = subject.generated->zeros_for_all && !subject.generated->ledgers.ranges.read;
    if (!has_counts(&profile->root) && !(zeros_wanted && profile->root.children.count))
        return explain_empty(subject);
    pg_warn_of_losses(&subject.generated->ledgers, subject.binary, warnings);
    double density = ret->density = pg_profile_density(profile, density_cutoff, subject.threads);
    if (density > 0 && density < density_threshold)
        pg_warn(warnings,
                "the profile of %s is thin: its density is %.1f, below %.1f\nit would optimise better with %.1f times "
                "the samples; record longer or more often",
                subject.binary, density, density_threshold, ceil(10 * density_threshold / density) / 10);
    if (subject.generated->undescribed_probes)
        pg_warn(warnings,
                "%" PRIu64 " probes of %s are left out, since their GUIDs have no descriptor\ncheck that the link "
                "keeps every object's .pseudo_probe_desc",
                subject.generated->undescribed_probes, subject.binary);
    return NULL;
}

void pg_review_stability(const struct pg_review *review, const char *binary, pg_warnings *warnings)
{
    double stability = pg_stability_share(review->stability);
    if (!review->stability.counts || stability >= PG_ENOUGH_STABILITY)
        return;

    /* The difference falls with the square root of the samples, or more slowly while they still find new code. */
    double factor = pow((1 - stability) / (1 - PG_ENOUGH_STABILITY), 2);
    pg_warn_hinted(warnings, PG_HINT_UNTIL_STABLE,
                   "the profile of %s is thin: two halves of its samples agree to %.0f%%, and %.0f%% is wanted\n"
                   "that takes at least %.1f times the samples; record longer or more often",
                   binary, floor(100 * stability), 100 * PG_ENOUGH_STABILITY, ceil(10 * factor) / 10);
}
