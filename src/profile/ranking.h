/* A profile's hottest parts, and finding functions by name. */
#pragma once

#include "profile/outline.h"

struct pg_ranked {
    const struct pg_node *node; /* for a function with full contexts, one of them */
    uint64_t samples, head;
};

struct pg_ranking {
    PG_VEC(struct pg_ranked) rows; /* by descending samples; first, for PG_AUTO_FREE */
    uint64_t samples;
};

/* By total, which includes the inlinees, and sums the full contexts. */
void pg_rank_functions(const struct pg_outline *outline, struct pg_ranking *ret);

/* Full contexts or inline chains, by their total without that of their inlinees. */
void pg_rank_contexts(const struct pg_outline *outline, struct pg_ranking *ret);

/* Marks, by id, the name that is `text` or its MD5. If there is none, it marks those that contain the text in their
 * mangled, demangled or bare form, so that "lexer::scan" finds "lexer<char>::scan()". Release the marks with free. */
bool *pg_select_names(const struct pg_outline *outline, struct pg_str text);
