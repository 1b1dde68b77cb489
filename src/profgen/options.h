/* The choices that decide how counters become a profile, and the facts that the work reports. */
#pragma once

#include "binary/dwarf/producer.h"
#include "counters/text.h"

struct pg_preinliner_options {
    bool enabled, context_cost, replay, sort_cycles;
    uint64_t multiplier; /* of the threshold, for calls that the sampled build inlined */
    uint64_t growth_limit, limit_min, limit_max;
    uint64_t hot_threshold, cold_threshold;
};

struct pg_generate_options {
    unsigned threads;
    bool dwarf_correlation, functions_from_symbols;
    bool for_gcc;          /* names and discriminators follow GCC's rules, and calls of specialised clones count */
    uint64_t gcov_version; /* with for_gcc; 0 for the one that the binary's compiler takes */
    bool fill_zero_for_all, update_totals, symbol_list;

    int64_t compress_recursion, max_context_depth, max_unsymbolized_depth; /* negative for no limit */
    bool infer_missing_frames;
    uint64_t max_search_depth;

    uint64_t hot_cutoff, cold_cutoff, hot_count, cold_count;
    bool hot_count_given, cold_count_given;
    struct pg_preinliner_options preinliner;
    bool trim_cold, merge_cold, merge_cold_given;
    uint64_t max_cold_depth;
    bool nest, duplicate_into_base, mark_all_preinlined;

    struct pg_counters_text_options counters_text;
};

struct pg_generate_options pg_generate_defaults(void);

/* Whether the binary's profile is keyed by pseudo-probes rather than by source lines. */
bool pg_uses_probes(const struct pg_binary *binary, const struct pg_generate_options *options);

struct pg_generate_stats {
    bool with_contexts, trimmed, zeros_for_all;
    uint64_t contexts; /* before the pre-inliner and trimming */
    uint64_t undescribed_probes;
    struct pg_producer producer; /* of most of the sampled code */
    struct pg_ledgers ledgers;   /* the ledger of samples is left for the caller to fill */
};
