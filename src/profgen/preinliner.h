/* The pre-inliner: decides over the whole program which calls the compiler should inline, and keeps only their
 * contexts. */
#pragma once

#include "profgen/generator.h"
#include "profile/summary.h"

/* Also gives the summary and the number of contexts from before its changes, which it has to find anyway. */
struct pg_error *pg_preinline(struct pg_generator *generator, struct pg_summary *summary, uint64_t *contexts);

static inline uint64_t pg_cold_threshold(const struct pg_generate_options *options, const struct pg_summary *summary)
{
    return options->cold_count_given ? options->cold_count
                                     : pg_summary_threshold(summary, (uint32_t)options->cold_cutoff);
}
