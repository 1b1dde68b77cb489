/* A set of pcs, as a bit for each. Several threads may add to it at once. */
#pragma once

#include <stdatomic.h>

#include "binary/dwarf/ranges.h"

struct pg_pc_set {
    _Atomic(uint64_t) *words;
    uint32_t size; /* pcs from here on, such as PG_EXTERNAL, are never in the set */
};

void pg_pc_set_init(struct pg_pc_set *set, uint32_t size);

/* Accepts a zeroed struct. */
void pg_pc_set_deinit(struct pg_pc_set *set);

void pg_pc_set_add_range(struct pg_pc_set *set, struct pg_range range);

/* Most pcs are added many times, and a load is much cheaper than an atomic update. */
static inline void pg_pc_set_add_bits(struct pg_pc_set *set, size_t word, uint64_t bits)
{
    if (bits & ~atomic_load_explicit(&set->words[word], memory_order_relaxed))
        atomic_fetch_or_explicit(&set->words[word], bits, memory_order_relaxed);
}

static inline void pg_pc_set_add(struct pg_pc_set *set, uint32_t pc)
{
    if (pc < set->size)
        pg_pc_set_add_bits(set, pc / 64, UINT64_C(1) << pc % 64);
}

static inline bool pg_pc_set_has(const struct pg_pc_set *set, uint32_t pc)
{
    return pc < set->size && atomic_load_explicit(&set->words[pc / 64], memory_order_relaxed) >> pc % 64 & 1;
}

/* These append the contents in rising order: each pc, or the ranges of successive pcs. */
void pg_pc_set_list(const struct pg_pc_set *set, pg_u32s *ret);
void pg_pc_set_list_ranges(const struct pg_pc_set *set, pg_ranges *ret);
