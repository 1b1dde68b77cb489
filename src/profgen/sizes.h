/* The bytes of machine code that each function has under each inline stack, for the pre-inliner. */
#pragma once

#include "profgen/generator.h"

/* The trie is upside down: functions first, then their callers. */
struct pg_size_node {
    uint64_t first_order;
    uint32_t first_child; /* the one of least order */
    uint32_t bytes;
    bool known;
};

struct pg_sizes {
    struct pg_generator *generator;
    PG_VEC(struct pg_size_node) nodes;
    struct pg_table children;
};

/* Measures the sampled functions. */
void pg_sizes_init(struct pg_sizes *sizes, struct pg_generator *generator);
void pg_sizes_deinit(struct pg_sizes *sizes);

/* The size under the longest part of the context that was measured, or else under any. */
uint32_t pg_sizes_of(const struct pg_sizes *sizes, const struct pg_node *context);
