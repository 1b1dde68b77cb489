/* How often each block of a binary's map ran, and how often control passed between blocks and between functions. */
#pragma once

#include "binary/block_map.h"
#include "counters/counters.h"

/* A zeroed struct is empty. Blocks and functions are named by their indexes in the map. */
struct pg_block_counts {
    uint64_t *by_block;
    uint64_t *ranges_by_function; /* how many sampled ranges end in it */
    struct pg_tally edges;        /* sorted; from a block to another of its function */
    struct pg_tally calls;        /* sorted; from a function to another, with tail calls */
};

/* Takes the summed counters of all contexts. Enters each range in the ledger, as kept or as outside the map. */
void pg_block_counts_init(struct pg_block_counts *counts, const struct pg_block_map *map, const struct pg_code *code,
                          const struct pg_counters *counters, struct pg_ledger *ledger);
void pg_block_counts_deinit(struct pg_block_counts *counts);

/* A binary's map with its counts. */
struct pg_counted_blocks {
    const struct pg_binary *binary;
    struct pg_block_map map;
    struct pg_block_counts counts;
};

void pg_counted_blocks_deinit(struct pg_counted_blocks *blocks);
