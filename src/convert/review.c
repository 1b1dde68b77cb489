#include "convert/review.h"

#include <inttypes.h>
#include <math.h>

#include "convert/losses.h"
#include "profile/density.h"
#include "profile/summary.h"

/* Returns whether any count is above zero. */
static bool survey(struct pg_review *review, const struct pg_profile *profile, const struct pg_node *node, bool *seen)
{
    bool counted = node->total || node->head;
    if (node->has_samples && !seen[node->name]) {
        seen[node->name] = true;
        review->unique_names =
            review->unique_names || pg_str_find(pg_names_text(&profile->names, node->name), ".__uniq.");
    }
    PG_EACH (child, &node->children)
        counted |= survey(review, profile, child->node, seen);
    return counted;
}

static struct pg_error *explain_empty(struct pg_review_subject subject)
{
    enum pg_hint hint = PG_HINT_NONE;
    const char *cause = "no sample falls in a function that the debug information lists; build that code with -g, or "
                        "with -gline-tables-only -fdebug-info-for-profiling";
    if (subject.generated->trimmed) {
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
    PG_AUTO_FREE bool *seen = pg_alloc(profile->names.all.count, sizeof *seen);
    ret->kind = profile->kind;
    ret->functions = pg_profile_function_count(profile);
    bool zeros_wanted = subject.generated->zeros_for_all && !subject.generated->ledgers.ranges.read;
    if (!survey(ret, profile, &profile->root, seen) && !(zeros_wanted && profile->root.children.count))
        return explain_empty(subject);
    pg_warn_of_losses(&subject.generated->ledgers, subject.binary, warnings);
    double density = ret->density = pg_profile_density(profile, density_cutoff);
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
