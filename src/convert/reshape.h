/* The changes that a merged profile goes through before it is written. */
#pragma once

#include "profile/cold.h"
#include "writer/writer.h"

struct pg_reshape_options {
    struct pg_cold_options cold;
    bool cold_count_given; /* otherwise the threshold in `cold` is computed from `cold_cutoff` */
    uint64_t cold_cutoff;  /* in millionths of all counts */

    bool flatten;             /* leave only functions */
    bool nest;                /* turn full contexts into inlinees */
    bool duplicate_into_base; /* with `nest`: also add each inlinee to its function's own profile */

    bool drop_symbols;       /* leave out the inputs' symbol lists */
    const char *symbol_list; /* NULL, or a file of names to add to the symbol list */

    struct pg_write_options write; /* how the profile will be written */
};

struct pg_error *pg_reshape(const struct pg_reshape_options *options, struct pg_profile *profile,
                            pg_warnings *warnings);
