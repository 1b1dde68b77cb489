/* Finding the files that profgen merge reads: operands, directories, weighted inputs and lists of inputs. */
#pragma once

#include "../options.h"
#include "reader/merge_files.h"

struct merge_inputs {
    /* These are set by options. */
    pg_words weighted, lists;
    bool flow_sensitive;

    PG_VEC(struct pg_merge_input) files;
    struct pg_arena paths;
    const char *output;
};

/* Fills `files` with the operands, the weighted inputs and those of each list, in the order of the command's `argv`. A
 * directory stands for the files in it, except the output. Fails if a file is missing, or if there is none at all. */
struct pg_error *merge_inputs_find(struct merge_inputs *inputs, char *const *argv, const pg_words *operands,
                                   const char *output);

void merge_inputs_deinit(struct merge_inputs *inputs);
