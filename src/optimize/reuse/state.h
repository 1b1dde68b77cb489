/* The state of one run of pg_build_with_profile, which its steps share. */
#pragma once

#include "optimize/reuse/history.h"
#include "optimize/reuse/request.h"
#include "optimize/reuse/stored.h"

/* What decides the added flags of one build. */
struct pg_pass {
    struct pg_plan plan;
    bool keeps_probes; /* whatever the recipe says, so that the profile can be refreshed */
    bool maps_blocks;  /* so that Propeller's files can be checked */
};

struct pg_reuse_state {
    const struct pg_reuse_request *request;
    pg_warnings *warnings;
    struct pg_jobs jobs; /* their output is shown */
    struct pg_stored_profile stored;
    enum pg_post_link post_link;
    struct pg_history history;
    pg_words excluded; /* absolute */
    uint64_t command;  /* the id in the history */

    /* Of the last pass. */
    struct pg_pass pass;
    uint64_t key;
    double share;         /* of the committed profile, which has been found to apply */
    bool misses_hot_code; /* and only a least fit of 0 let that pass */
    bool has_compiled;
    bool has_new_binary;             /* some binary has other bytes than before */
    bool is_incremental;             /* it built on files from an earlier run */
    enum pg_compiler other_compiler; /* one that compiled something and cannot read the profile, or unknown */
};

/* Frees the text. */
static inline void pg_reuse_note(const struct pg_reuse_state *state, char *text)
{
    state->request->note(text);
    free(text);
}

/* Whether the product is there, and was made with the flags of the last pass. */
static inline bool pg_is_current(const struct pg_reuse_state *state, const struct pg_built_file *product)
{
    struct stat facts;
    return product->key == state->key && pg_built_file_is_intact(product, &facts);
}
