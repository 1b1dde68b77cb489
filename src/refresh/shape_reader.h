/* What reading a build by its lines and reading it by its probes have in common: functions and their calls. */
#pragma once

#include "refresh/built_program.h"

/* A direct call. Its callee is named last, when the debug information of that callee may have been read. */
struct pg_direct_call {
    uint32_t function;
    pg_spot spot;
    uint32_t target;
};

struct pg_shape_reader {
    struct pg_built_program *program;
    const struct pg_profile *profile;
    struct pg_binary *binary;
    unsigned threads;
    struct pg_binary_traits *traits;
    bool reads_lines;
    bool has_call_probes;           /* for some architectures, clang writes their indexes only into discriminators */
    struct pg_str_set source_names; /* of inlined functions whose symbols the debug information does not give */
    pg_ranges unread;               /* the code whose debug information is still to be read */
    struct pg_table starts;         /* from the pc of a function's start to its name */
    PG_VEC(struct pg_direct_call) calls;
};

/* The path matters only to the versions of GCC's format that have files. Returns 0 for an empty name. */
uint32_t pg_shape_reader_add_function(struct pg_shape_reader *reader, struct pg_str name, struct pg_str path);

/* The function that starts at the pc, or 0. */
uint32_t pg_shape_reader_function_at(struct pg_shape_reader *reader, uint32_t pc);

/* Adds the call that the instruction makes, if any. A jump is a call if it leads to the start of another function. */
void pg_shape_reader_add_instruction(struct pg_shape_reader *reader, uint32_t function, pg_spot spot, uint32_t pc,
                                     struct pg_range own);

/* Names the callees of the direct calls, and adds those to the shapes. */
void pg_shape_reader_add_calls(struct pg_shape_reader *reader);
