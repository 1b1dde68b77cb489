/* profgen merge --binary=FILE, which refreshes each input before it is added. */
#pragma once

#include "inputs.h"
#include "refresh/refresh.h"

struct merge_refreshing {
    /* These are set by options. */
    pg_words binaries;
    struct pg_binary_options debug;

    pg_target_build target;
    struct pg_input_change change;
    const struct merge_inputs *inputs;
    size_t reviewed; /* how many inputs have had their warnings */
    unsigned threads;
    pg_warnings *warnings;
};

/* Opens the binaries, if there are any, and makes reading an input refresh it. */
struct pg_error *merge_refreshing_start(struct merge_refreshing *refreshing, struct merge_inputs *inputs,
                                        unsigned threads, pg_warnings *warnings);
void merge_refreshing_deinit(struct merge_refreshing *refreshing);
