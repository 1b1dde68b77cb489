/* Finding the few binaries that could match a mapping, so that the work does not grow with their number. */
#pragma once

#include "base/str_set.h"
#include "collect/match.h"

struct pg_match_link {
    uint32_t binary;
    uint32_t next; /* an index of `links`, or 0 at the end */
};

/* Each trait that a binary and a mapping can share (a build id, a file, a name, a shape) leads to a list of the
 * binaries that have it. A zeroed index is empty. */
struct pg_match_index {
    struct pg_str_set traits;
    pg_u32s first_link;                 /* by a trait's id */
    PG_VEC(struct pg_match_link) links; /* the first is not used */
};

/* With `certain_only`, the binary is offered only where it could be PG_MATCH_PATH or better. */
void pg_match_index_add(struct pg_match_index *index, const struct pg_binary_identity *identity, uint32_t number,
                        bool certain_only);

/* Appends the number of every binary for which pg_mapping_match could give more than PG_MATCH_NONE, in no particular
 * order and perhaps more than once. */
void pg_match_index_find(const struct pg_match_index *index, struct pg_mapping_identity *mapped, pg_u32s *ret);

void pg_match_index_deinit(struct pg_match_index *index);
