/* The inner loop that decodes Huffman codes into steps.
 *
 * An ordinary decoder spends most of its time on two things. It cannot predict whether a literal or a match comes next,
 * and each symbol has to wait for the length of the one before. So a step is decoded without any branch, and several
 * lanes, each at its own place in the stream, take their steps in turn. */
#pragma once

#include "base/inflate/codes.h"

enum { PG_LANES = 4, PG_MAIN_TABLE_BITS = 10, PG_DISTANCE_TABLE_BITS = 8 };

/* Of one lane. With a power of two, the lanes' next steps would compete for one set of the cache. */
enum { PG_MOST_STEPS = (3 << 17) - 72 };

/* A match reaches back this far at most. */
enum { PG_INFLATE_WINDOW = 32768 };

/* Up to three literals, and then perhaps a match. The fields lie so that the tables' entries can be stored whole. */
struct __attribute__((packed)) pg_inflate_step {
    uint8_t tally;       /* the number of literals times PG_LITERAL_MARK, plus the bits of the main code */
    uint16_t length;     /* of the match, or 0 */
    uint8_t literals[3]; /* the first comes last */
    uint16_t source;     /* PG_INFLATE_WINDOW minus the match's distance, or 0 */
};

/* Adding up entries thus counts both the literals and their bits, and a shift by an entry ignores the mark. */
enum { PG_LITERAL_MARK = 64 };

/* An entry has this bit if the table cannot decode the symbol, or if that ends the block. The sum of two entries then
 * has one of PG_ANY_RARE_SYMBOL. */
enum { PG_RARE_SYMBOL = 1 << 22, PG_ANY_RARE_SYMBOL = 3 * PG_RARE_SYMBOL };

struct pg_distance_entry {
    uint32_t bits; /* of the code and its extra bits, or PG_RARE_SYMBOL; the highest byte has those of the code alone */
    uint16_t extra_mask, nearest_source;
};

/* What each value of the next bits means. With zeroed tables a lane stands still. */
struct pg_step_tables {
    uint16_t literals[1 << PG_MAIN_TABLE_BITS]; /* a tally, and a literal above it; 0 for any other symbol */
    uint32_t main[1 << PG_MAIN_TABLE_BITS];     /* the first four bytes of a step */
    struct pg_distance_entry
        distances[(1 << PG_DISTANCE_TABLE_BITS) + 1]; /* the last stays zero, and serves literals */
};

struct pg_lanes {
    struct pg_step_tables tables[PG_LANES];
    const char *stream;
    uint64_t positions[PG_LANES];
    struct pg_inflate_step (*steps)[PG_MOST_STEPS]; /* a row for each lane */

    /* Finishes a step without the tables, after the literals that `tally` counts, and moves the lane on. */
    void (*take_rare_step)(struct pg_lanes *lanes, size_t lane, uint64_t tally, struct pg_inflate_step *step);
};

/* Each lane takes its steps with the numbers from `first` up to `end`. A step reads less than eight bytes further. Each
 * host has its own version, which compiles pg_lanes_advance_inline for the best shifts that the CPU has. */
void pg_lanes_advance(struct pg_lanes *lanes, size_t first, size_t end);

#define PG_EACH_LANE(lane) _Pragma("GCC unroll 8") for (size_t lane = 0; lane < PG_LANES; lane++)

/* Decodes the step's last literal or its match from `bits`, and moves the lane on. */
__attribute__((always_inline)) static inline void
pg_lanes_finish_step(struct pg_lanes *lanes, size_t lane, uint64_t bits, uint32_t tally, struct pg_inflate_step *step)
{
    uint32_t entry = lanes->tables[lane].main[bits % (1 << PG_MAIN_TABLE_BITS)], start = entry + tally;
    memcpy(step, &start, sizeof start);
    bits >>= entry % 64;
    size_t at = bits % (1 << PG_DISTANCE_TABLE_BITS);
    at = __builtin_expect_with_probability(entry & PG_LITERAL_MARK, 0, 0.5) ? 1 << PG_DISTANCE_TABLE_BITS : at;
    const struct pg_distance_entry *distance = &lanes->tables[lane].distances[at];
    start += distance->bits;
    step->source = (uint16_t)(distance->nearest_source - (bits >> (distance->bits >> 24) % 64 & distance->extra_mask));
    if (__builtin_expect_with_probability(start & PG_ANY_RARE_SYMBOL, 0, 0.999))
        lanes->take_rare_step(lanes, lane, tally, step);
    else
        lanes->positions[lane] += start % PG_LITERAL_MARK;
}

/* The lanes take turns even within a step, since a CPU does not look far enough ahead to overlap whole steps. */
__attribute__((always_inline)) static inline void pg_lanes_advance_inline(struct pg_lanes *lanes, size_t first,
                                                                          size_t end)
{
    const char *stream = lanes->stream;
    for (struct pg_inflate_step *steps = *lanes->steps + first, *last = *lanes->steps + end; steps < last; steps++) {
        uint64_t bits[PG_LANES];
        uint32_t tallies[PG_LANES] = {0};
        PG_EACH_LANE(lane)
        bits[lane] = pg_bits_at(stream, lanes->positions[lane]);

        /* Any other symbol takes no bits here. An entry's tally lands on a byte that is written again later. */
#pragma GCC unroll 2
        for (size_t i = 0; i < 2; i++) {
            PG_EACH_LANE(lane)
            {
                uint16_t entry = lanes->tables[lane].literals[bits[lane] % (1 << PG_MAIN_TABLE_BITS)];
                memcpy(steps[lane * PG_MOST_STEPS].literals + 1 - i, &entry, sizeof entry);
                tallies[lane] += entry;
                bits[lane] >>= entry % 64;
            }
        }
        PG_EACH_LANE(lane)
        pg_lanes_finish_step(lanes, lane, bits[lane], (uint8_t)tallies[lane], steps + lane * PG_MOST_STEPS);
    }
}
