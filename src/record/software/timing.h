/* A rough model of how long a CPU takes for a run of instructions. bursts.h says what it is for.
 *
 * The CPU starts one instruction in each unit of time, which is a quarter of a cycle. A result is ready some time after
 * the instruction's inputs are, and instructions finish in their order. Only so many can be unfinished at once, and
 * nothing starts after a mispredicted branch until that branch is done. So a chain of loads that miss the cache takes
 * as long as all its misses together, while independent misses overlap.
 *
 * The latencies are those of today's CPUs. An error in them only leaves part of the bias that the model removes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

#define PG_NANOSECONDS_PER_UNIT 0.08

enum {
    PG_PLAIN_LATENCY = 4,
    PG_MULTIPLY_LATENCY = 12, /* and that of most vector arithmetic */
    PG_DIVIDE_LATENCY = 56,
    PG_LOAD_LATENCY = 16,
    PG_CACHE_MISS_LATENCY = 1700, /* with the walk of the page tables, since the page is new to the TLB too */
    PG_MISPREDICTION_PENALTY = 56,
    PG_TAKEN_BRANCH_PENALTY = 2,
    PG_INDIRECT_PENALTY = 8,
    PG_COLD_CODE_PENALTY = 1, /* for an instruction that is not part of a loop, and so must be fetched and decoded */
};

/* A back end numbers its registers below PG_NO_INPUT. */
enum { PG_NO_INPUT = 126, PG_NO_OUTPUT, PG_TIMED_REGISTERS };

enum { PG_UNFINISHED_LIMIT = 256, PG_TIMED_STORES = 512, PG_PREDICTOR_SIZE = 1 << 15, PG_MISSING_LOADS = 251 };

/* What an instruction waits for, and what waits for it. */
struct pg_dependencies {
    uint8_t inputs[3], outputs[2], latency;
};

/* Start from a zeroed one. */
struct pg_timing {
    /* Times since the window began. */
    struct {
        uint32_t started, finished; /* of the latest instruction */
        uint32_t count;             /* of instructions */
        uint32_t ready[PG_TIMED_REGISTERS];
        uint32_t unfinished[PG_UNFINISHED_LIMIT]; /* a ring of the times at which the latest instructions finish */
        uint32_t stored[PG_TIMED_STORES];         /* when the latest store is ready, by a hash of its address */
    } window;

    /* What is learned from all windows. The first two are a gshare predictor: two-bit counters, chosen by the branch
     * and by the directions of the eight before it. */
    uint8_t directions;
    uint8_t counters[PG_PREDICTOR_SIZE];
    uint64_t missing_loads[PG_MISSING_LOADS]; /* the addresses of instructions that have used a new page */
};

static inline void pg_timing_restart(struct pg_timing *timing)
{
    memset(&timing->window, 0, sizeof timing->window);
}

static inline uint32_t *pg_timing_stored(struct pg_timing *timing, uint64_t address)
{
    return &timing->window.stored[address / 4 % PG_TIMED_STORES];
}

/* When the value of a load is ready, if it is in the cache. Its address depends on two registers. */
static inline uint32_t pg_timing_load(struct pg_timing *timing, uint64_t address, uint8_t base, uint8_t index)
{
    uint32_t address_ready = PG_MAX(timing->window.ready[base], timing->window.ready[index]);
    return PG_MAX(PG_MAX(address_ready, timing->window.started), *pg_timing_stored(timing, address)) + PG_LOAD_LATENCY;
}

/* The extra latency of a load from a page that no recent window has used. All pages are new when a recording or a
 * process begins, so only an instruction that meets new pages again and again is taken to miss the cache. */
static inline uint32_t pg_timing_new_page(struct pg_timing *timing, uint64_t instruction_address)
{
    uint64_t *known = &timing->missing_loads[instruction_address % PG_MISSING_LOADS];
    bool has_missed_before = *known == instruction_address;
    *known = instruction_address;
    return has_missed_before ? PG_CACHE_MISS_LATENCY : 0;
}

/* Adds an instruction, and returns when its result is ready. `loaded` is when its memory operand is ready, or 0. */
static inline uint32_t pg_timing_add(struct pg_timing *timing, const struct pg_dependencies *uses, uint32_t loaded)
{
    uint32_t *ready = timing->window.ready;
    uint32_t *oldest = &timing->window.unfinished[timing->window.count++ % PG_UNFINISHED_LIMIT];
    uint32_t started = timing->window.started = PG_MAX(timing->window.started + 1, *oldest);
    uint32_t inputs = PG_MAX(PG_MAX(ready[uses->inputs[0]], ready[uses->inputs[1]]), ready[uses->inputs[2]]);
    uint32_t done = PG_MAX(PG_MAX(started, loaded), inputs) + uses->latency;
    ready[uses->outputs[0]] = ready[uses->outputs[1]] = done;
    *oldest = timing->window.finished = PG_MAX(timing->window.finished + 1, done);
    return done;
}

/* Call it after pg_timing_add, which returned `done`. */
static inline void pg_timing_add_condition(struct pg_timing *timing, uint64_t address, bool taken, uint32_t done)
{
    uint8_t *counter = &timing->counters[(address * 40503 / 8 ^ timing->directions) % PG_PREDICTOR_SIZE];
    if ((*counter >= 2) != taken)
        timing->window.started = done + PG_MISPREDICTION_PENALTY;
    *counter = (uint8_t)(taken ? *counter + (*counter < 3) : *counter - (*counter > 0));
    timing->directions = (uint8_t)(timing->directions << 1 | taken);
}
