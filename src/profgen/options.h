/* The choices that decide how counters become a profile, and the facts that the work reports. */
#pragma once

#include "binary/dwarf/producer.h"
#include "counters/text.h"

struct pg_preinliner_options {
    bool enabled;
    bool context_cost; /* a call costs the bytes of its machine code; otherwise the number of its lines */
    bool replay;       /* inline just the calls that the sampled build inlined */
    bool sort_cycles;  /* order the functions of a cycle by their most frequent calls */

    /* A function may grow to `growth_limit` times its size, but always to `limit_min` and never beyond `limit_max`. */
    uint64_t growth_limit, limit_min, limit_max;

    /* A call is inlined if it costs less than a threshold, which rises from the cold one with the call's count. */
    uint64_t hot_threshold, cold_threshold;
    uint64_t multiplier; /* of the threshold, for calls that the sampled build inlined */

    /* No larger callee is inlined, however hot the call, unless the sampled build inlined it too. 0 is no limit. */
    uint64_t max_callee_size;
};

struct pg_generate_options {
    unsigned threads;            /* at least 1 */
    bool dwarf_correlation;      /* count by lines even if the binary has pseudo-probes */
    bool functions_from_symbols; /* by probes: also take the functions that only the symbol table has */
    bool for_gcc;                /* names and discriminators follow GCC's rules, and calls of clones count */
    uint64_t gcov_version;       /* with for_gcc; 0 for the one that the binary's compiler takes */
    bool fill_zero_for_all;      /* a flat profile has zeros for every function, not only for the sampled ones */
    bool update_totals;          /* each total is the sum of its lines */
    bool symbol_list;            /* the profile lists the names of all the binary's functions */

    /* The limits of context/recursion.h; `max_unsymbolized_depth` applies only to the stacks of a profile by probes. */
    int64_t compress_recursion, max_context_depth, max_unsymbolized_depth; /* negative for no limit */
    bool infer_missing_frames; /* by probes: put back the frames that tail calls removed */
    uint64_t max_search_depth; /* the most tail calls in a row that are put back */

    /* Counts are hot or cold by these cutoffs of the summary, in millionths, unless the counts themselves are given. */
    uint64_t hot_cutoff, cold_cutoff, hot_count, cold_count;
    bool hot_count_given, cold_count_given;
    struct pg_preinliner_options preinliner;
    bool trim_cold;
    bool merge_cold, merge_cold_given; /* unless it is given, the pre-inliner turns the merging off */
    uint64_t max_cold_depth;           /* the frames that a merged context keeps */
    bool nest, duplicate_into_base;    /* see pg_profile_nest */
    bool mark_all_preinlined;

    struct pg_counters_text_options counters_text;
};

struct pg_generate_options pg_generate_defaults(void);

/* Whether the binary's profile is keyed by pseudo-probes rather than by source lines. */
bool pg_uses_probes(const struct pg_binary *binary, const struct pg_generate_options *options);

/* Whether the pre-inliner will measure the machine code of a profile's functions, which takes debug information. */
static inline bool pg_needs_sizes(const struct pg_generate_options *options, bool with_contexts)
{
    return with_contexts && options->preinliner.enabled && options->preinliner.context_cost;
}

struct pg_generate_stats {
    bool with_contexts;          /* the profile had full contexts before it was nested */
    bool trimmed, zeros_for_all; /* as the options asked */
    uint64_t contexts;           /* before the pre-inliner and trimming */
    uint64_t undescribed_probes; /* left out, because their functions have no descriptor */
    uint64_t vtable_loads;       /* the samples of data accesses that gave a vtable count */
    struct pg_producer producer; /* of most of the sampled code */
    struct pg_ledgers ledgers;   /* the ledger of samples is left for the caller to fill */
};
