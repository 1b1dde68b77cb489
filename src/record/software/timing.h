/* A rough model of how long a CPU takes for an instruction. bursts.h says what it is for.
 *
 * The unit is the time of one plain instruction at full speed, which is about a quarter of a cycle. The penalties are
 * of the size that CPUs of today have. Only their ratios matter, and an error in them only leaves part of the
 * bias that the model is there to remove. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    PG_MISPREDICTION_PENALTY = 80,
    PG_INDIRECT_PENALTY = 8,
    PG_VECTOR_PENALTY = 5,    /* such results take several cycles, and scalar code soon waits for them */
    PG_COLD_CODE_PENALTY = 1, /* for an instruction that is not part of a loop, and so must be fetched and decoded */
    PG_PREDICTOR_SIZE = 1 << 15,
};

/* A gshare predictor: two-bit counters, chosen by the branch and by the directions of the eight before it. It learns
 * from all windows. Start from a zeroed one. */
struct pg_branch_predictor {
    uint8_t history;
    uint8_t counters[PG_PREDICTOR_SIZE];
};

static inline bool pg_predictor_is_wrong(struct pg_branch_predictor *predictor, uint64_t address, bool taken)
{
    uint8_t *counter = &predictor->counters[(address * 40503 / 8 ^ predictor->history) % PG_PREDICTOR_SIZE];
    bool wrong = (*counter >= 2) != taken;
    *counter = (uint8_t)(taken ? *counter + (*counter < 3) : *counter - (*counter > 0));
    predictor->history = (uint8_t)(predictor->history << 1 | taken);
    return wrong;
}
