/* The bytes of machine code that each function has under each chain of inlined callers, for the pre-inliner.
 *
 * Chains are compared from the inside out, as LLVM's trie of sizes holds them. Suppose that next was measured on its
 * own (80 bytes) and inlined as [parse:7 @ next] (20 bytes). Then the context [main:3 @ parse:7 @ next] has 20 bytes,
 * by the longest measured chain that it ends with, and [eval:2 @ next] has 80. A context that ends with no whole chain
 * gets the first, in LLVM's order, of those that share the most frames with its end. */
#pragma once

#include "profgen/preinline/survey.h"
#include "profgen/symbolize/symbolizer.h"

enum { PG_KEPT_ORDERS = 2 };

struct pg_measured_frame {
    uint64_t orders[PG_KEPT_ORDERS]; /* of its innermost calls, which decide most comparisons; 0 where it has none */
    const struct pg_inline_frame *frame;
    uint32_t name, depth, bytes;
};

typedef PG_VEC(struct pg_measured_frame) pg_measured_frames;

struct pg_chain_slice {
    uint32_t first, count;
};

struct pg_sizes {
    struct pg_profile *profile;
    bool by_probes;
    pg_measured_frames frames;      /* by name, then by chain, without repeats */
    struct pg_chain_slice *by_name; /* where each function's are */
    uint32_t first_name;            /* in LLVM's order; its first chain stands in for a function that has none */
};

/* Fills a zeroed struct by measuring the functions that are marked as sampled, whose code the symbolizer's index must
 * hold. The profile's GUIDs must have been computed. */
void pg_sizes_init(struct pg_sizes *sizes, const struct pg_symbolizer *symbolizer, struct pg_profile *profile,
                   const struct pg_context_survey *survey, unsigned threads);
void pg_sizes_deinit(struct pg_sizes *sizes);

/* The size of a context of a function that had samples in the survey. Thread-safe. */
uint32_t pg_sizes_of(const struct pg_sizes *sizes, const struct pg_node *context);
