/* From counters to a finished profile, with llvm-profgen's results. */
#pragma once

#include "base/buffer.h"
#include "binary/binary.h"
#include "binary/dwarf/producer.h"
#include "counters/counters.h"
#include "profile/profile.h"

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

    bool use_offset, first_segment_as_base; /* of unsymbolized text */
};

struct pg_generate_options pg_generate_defaults(void);

/* Lets a long job fail at its start if the binary has neither probes nor debug information. */
struct pg_error *pg_generate_check(const struct pg_binary *binary, const struct pg_generate_options *options);

struct pg_generate_stats {
    bool with_contexts, trimmed, zeros_for_all;
    uint64_t contexts; /* before the pre-inliner and trimming */
    uint64_t undescribed_probes;
    struct pg_producer producer; /* of most of the sampled code */
    struct pg_ledgers ledgers;   /* the ledger of samples is left for the caller to fill */
};

/* These fill an empty profile. The first takes the counters, which are not summed. The second sums files of
 * unsymbolized text. */
struct pg_error *pg_generate(struct pg_binary *binary, struct pg_counters *counters,
                             const struct pg_generate_options *options, struct pg_profile *profile,
                             struct pg_generate_stats *stats);
struct pg_error *pg_generate_from_text(struct pg_binary *binary, const char *const *paths, size_t count,
                                       const struct pg_generate_options *options, struct pg_profile *profile,
                                       struct pg_generate_stats *stats);

/* Runs the last steps, from the pre-inliner on, over a profile that was read. */
struct pg_error *pg_generate_again(struct pg_binary *binary, const struct pg_generate_options *options,
                                   struct pg_profile *profile, struct pg_generate_stats *stats);

/* Takes the counters, and appends them as unsymbolized text. */
struct pg_error *pg_generate_text(struct pg_binary *binary, struct pg_counters *counters,
                                  const struct pg_generate_options *options, pg_buffer *out,
                                  struct pg_generate_stats *stats);
