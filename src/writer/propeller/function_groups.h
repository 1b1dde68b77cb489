/* The functions that get a layout, from one binary or several.
 *
 * clang finds a layout by the function's name. So the copies of one function, as from a static library, form a group
 * whose counts add up. A name that also belongs to a different function, or to a copy with other blocks, gets no
 * layout, even if that other function never ran: its blocks would be ordered and split off by numbers that are not
 * theirs. */
#pragma once

#include "base/names.h"
#include "writer/propeller/block_counts.h"

#define PG_NO_GROUP UINT32_MAX

/* A function of one of the binaries. */
struct pg_group_member {
    const struct pg_counted_blocks *blocks;
    uint32_t function; /* in its map */
};

struct pg_function_group {
    PG_VEC(struct pg_group_member) members; /* those that ran; all have the same blocks */
    pg_u32s names;                          /* at least one, as ids of the groups' names */
};

/* A zeroed struct is empty. */
struct pg_function_groups {
    PG_VEC(struct pg_function_group) all; /* by their hottest members, the hottest first */
    struct pg_names names;
    pg_u32s by_position; /* each function's group, or PG_NO_GROUP; the maps follow one another */
};

/* The functions of one binary that ran, and that get no layout because of a namesake. */
struct pg_dropped_layouts {
    uint64_t ranges;       /* how many sampled ranges they had */
    struct pg_str hottest; /* the name of one; empty if there is none */
};

/* `ret` has a zeroed item for each binary. */
void pg_function_groups_init(struct pg_function_groups *groups, struct pg_counted_blocks *const *binaries, size_t count,
                             struct pg_dropped_layouts *ret);
void pg_function_groups_deinit(struct pg_function_groups *groups);

static inline struct pg_mapped_function pg_member_function(struct pg_group_member member)
{
    return member.blocks->map.functions.items[member.function];
}
