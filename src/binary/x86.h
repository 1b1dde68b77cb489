/* The length of an x86-64 instruction and its effect on control flow.
 *
 * capstone 4 fails on most AVX-512, AMX and APX encodings, and one wrong boundary silently changes counts. Lengths
 * follow from the structure of an encoding, so this also sizes instructions that are newer than it is. */
#pragma once

#include "base/str.h"

enum pg_flow {
    PG_FLOW_INVALID, /* not an instruction */
    PG_FLOW_PLAIN,
    PG_FLOW_CONDITIONAL,
    PG_FLOW_INDIRECT_JUMP,
    PG_FLOW_JUMP,
    PG_FLOW_CALL,
    PG_FLOW_RETURN,
};

struct pg_instruction {
    uint8_t size; /* 1 to 15; when invalid, how far to step */
    enum pg_flow flow;
};

/* The bytes may not be empty. */
struct pg_instruction pg_x86_decode(struct pg_str bytes);

/* How far the target of a whole direct jump, conditional or not, lies beyond its end. */
int32_t pg_x86_jump_distance(struct pg_str instruction);
