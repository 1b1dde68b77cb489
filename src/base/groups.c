#include "base/groups.h"

void pg_groups_init(struct pg_groups *groups, const uint32_t *keys, size_t count, size_t key_count)
{
    *groups = (struct pg_groups){.key_count = key_count};
    groups->members = pg_realloc(NULL, count, sizeof *groups->members);
    groups->starts = pg_alloc(key_count + 2, sizeof *groups->starts);

    /* While a group is filled, its start advances to its end, which is the start of the next group. */
    uint32_t *next = groups->starts + 1;
    for (size_t i = 0; i < count; i++)
        next[keys[i] + 1]++;
    for (size_t key = 1; key < key_count; key++)
        next[key] += next[key - 1];
    for (uint32_t i = 0; i < count; i++)
        groups->members[next[keys[i]]++] = i;
}

void pg_groups_deinit(struct pg_groups *groups)
{
    free(groups->starts);
    free(groups->members);
    *groups = (struct pg_groups){0};
}
