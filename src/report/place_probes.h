/* Puts the counts of a profile by pseudo-probes on source lines.
 *
 * A probe has addresses but no line. The optimiser copies probes, moves them and deletes the code around them, and a
 * probe's count is the sum over all its copies. So the line of the instruction at one copy proves nothing:
 *
 *     probe 2 (count 450)    movb ...     line 11        probe 5 (count 0)      call rare    line 20
 *     probe 6 (count 450)    ret          line 21        probe 6 (count 450)    jmp ...      line 20
 *
 * Line 20 never ran, although a copy of probe 6 is on it. Instead, each line gets two bounds:
 *
 *  - A line ran at least as often as a probe if every copy of the probe reaches the line within its basic block. A call
 *    probe reaches only the line of its call, and the entry probe always reaches the function's declaration.
 *  - A basic block ran at most as often as the rarest block probe in it, and at most as often as its only predecessor
 *    or its only successor. A line's upper bound is that of its busiest block.
 *
 * A line shows its lower bound, and only if the upper bound is close to that. */
#pragma once

#include "binary/code.h"
#include "report/report.h"

#define PG_NO_FUNCTION UINT32_MAX

struct pg_placed_instruction {
    uint32_t function; /* the innermost inlined function, as an index in the report, or PG_NO_FUNCTION */
    struct pg_report_position position;
    enum pg_flow flow;
    bool is_jump_target;
    uint32_t target; /* for a jump within this code, the index of its target plus 1; otherwise 0 */
};

struct pg_probe_copy {
    uint32_t instruction;     /* the index of the instruction that follows the probe */
    uint32_t function, index; /* the function's index in the report, and the probe's index in that function */
    bool is_call;
};

/* The machine code of a function, or of one part of a split function. */
struct pg_probed_code {
    PG_VEC(struct pg_placed_instruction) instructions;
    PG_VEC(struct pg_probe_copy) probes; /* sorted by instruction */
};

/* Set `report`, and leave the rest zero. */
struct pg_probe_placer {
    struct pg_report *report;
    pg_u32s copies; /* for each of the report's counts, the number of copies of its probe */
    PG_VEC(struct pg_line_bounds) lines;
    PG_VEC(struct pg_probe_reach) reaches;
    struct pg_table line_ids;  /* from a function and a position to an index in `lines` */
    struct pg_table reach_ids; /* from a count's index and a line's index to an index in `reaches` */
};

void pg_probe_placer_deinit(struct pg_probe_placer *placer);

void pg_probe_placer_add_code(struct pg_probe_placer *placer, const struct pg_probed_code *code);

/* Notes that the call with this probe index was inlined. The debug information then has the call's position. */
void pg_probe_placer_add_inlined_call(struct pg_probe_placer *placer, uint32_t function, uint32_t index,
                                      struct pg_report_position position);

/* Fills the report's lines. */
void pg_probe_placer_finish(struct pg_probe_placer *placer);
