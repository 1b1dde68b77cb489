/* A profile's hottest parts, and finding functions by name. */
#pragma once

#include "profile/outline.h"

struct pg_ranking_row {
    const struct pg_node *node; /* for a function that has several full contexts, one of them */
    uint64_t samples, head;
};

/* Release it with PG_AUTO_FREE, which frees its first member. */
struct pg_ranking {
    PG_VEC(struct pg_ranking_row) rows; /* by descending samples, and then in the order of the outline */
    uint64_t samples;                   /* the sum over all rows */
};

/* Ranks functions by their totals. A total includes the function's inlinees, and sums its full contexts. */
void pg_rank_functions(const struct pg_outline *outline, struct pg_ranking *ret);

/* Ranks full contexts, or chains of inlined calls, by their totals without those of their inlinees. */
void pg_rank_contexts(const struct pg_outline *outline, struct pg_ranking *ret);

/* Marks, by id, the name that is `text` or its MD5. If there is none, it marks those that contain `text` in their
 * mangled, demangled or bare form, so that "lexer::scan" finds "lexer<char>::scan()". Release the marks with free. */
bool *pg_select_names(const struct pg_outline *outline, struct pg_str text);
