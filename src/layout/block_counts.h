/* How often each block of a binary's map ran, and how often control passed between blocks and between functions. */
#pragma once

#include "binary/block_map.h"
#include "counters/counters.h"

/* A zeroed struct is empty. Blocks and functions are named by their indexes in the map. */
struct pg_block_counts {
    uint64_t *by_block;
    struct pg_tally edges; /* sorted; from a block to another of its function */
    struct pg_tally calls; /* sorted; from a function to another, with tail calls */
};

/* Takes the summed counters of all contexts. Enters each range in the ledger, as kept or as outside the map. */
void pg_block_counts_init(struct pg_block_counts *counts, const struct pg_block_map *map, const struct pg_code *code,
                          const struct pg_counters *counters, struct pg_ledger *ledger);
void pg_block_counts_deinit(struct pg_block_counts *counts);
