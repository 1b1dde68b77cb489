/* The items of an array, grouped by a small key such as a name's id, so that each group can be one thread's task. */
#pragma once

#include "base/vec.h"

/* A zeroed struct has no groups. */
struct pg_groups {
    size_t key_count;
    uint32_t *starts;  /* where each key's group starts in `members`, and where the last one ends */
    uint32_t *members; /* the items' indexes, which rise within each group */
};

struct pg_group {
    uint32_t *items;
    size_t count;
};

/* `keys` holds the key of each of `count` items. All keys are below `key_count`. */
void pg_groups_init(struct pg_groups *groups, const uint32_t *keys, size_t count, size_t key_count);
void pg_groups_deinit(struct pg_groups *groups);

static inline struct pg_group pg_group_of(const struct pg_groups *groups, size_t key)
{
    return (struct pg_group){groups->members + groups->starts[key], groups->starts[key + 1] - groups->starts[key]};
}
