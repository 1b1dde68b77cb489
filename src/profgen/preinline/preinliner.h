/* The pre-inliner: decides over the whole program which calls the compiler should inline, and keeps only their
 * contexts. It visits callers before callees. For each function it first promotes the contexts that no caller has
 * inlined (see promotion.h), and then inlines the most urgent calls of the result until the function is large enough.
 */
#pragma once

#include "profgen/options.h"
#include "profgen/preinline/survey.h"
#include "profgen/symbolize/symbolizer.h"
#include "profile/count_changes.h"

/* The list and the survey must be those of the profile as it is; they are stale afterwards. The symbolizer is used only
 * if the options ask for `context_cost`. */
struct pg_count_changes pg_preinline(struct pg_profile *profile, const struct pg_context_list *list,
                                     const struct pg_context_survey *survey, const struct pg_symbolizer *symbolizer,
                                     const struct pg_generate_options *options);

/* A count up to this one is cold. */
static inline uint64_t pg_cold_threshold(const struct pg_generate_options *options, const struct pg_summary *summary)
{
    return options->cold_count_given ? options->cold_count
                                     : pg_summary_threshold(summary, (uint32_t)options->cold_cutoff);
}
