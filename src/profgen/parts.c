#include "profgen/parts.h"

enum { NAMES_PER_TASK = 1024 };

static void compute_guids(void *names, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    for (size_t id = first; id < end; id++)
        pg_names_guid(names, (uint32_t)id);
}

void pg_profile_parts_init(struct pg_profile_parts *parts, struct pg_profile *whole, unsigned threads)
{
    /* A GUID is stored when it is first asked for, which must not happen while threads share the names. */
    pg_for_slices(threads, whole->names.all.count, NAMES_PER_TASK, compute_guids, &whole->names);
    *parts = (struct pg_profile_parts){whole, pg_alloc(threads, sizeof *parts->items), threads};
    PG_EACH (part, parts)
        part->stand_in = (struct pg_profile){.kind = whole->kind, .names = whole->names};
}

void pg_profile_parts_deinit(struct pg_profile_parts *parts)
{
    PG_EACH (part, parts)
        pg_arena_take(&parts->whole->arena, &part->stand_in.arena);
    free(parts->items);
    *parts = (struct pg_profile_parts){0};
}

void pg_profile_attach_top(struct pg_profile *profile, struct pg_node *const *nodes, size_t count)
{
    for (uint32_t name = 0; name < count; name++)
        if (nodes[name] && !pg_node_find(profile, &profile->root, 0, name))
            pg_node_attach(profile, &profile->root, 0, nodes[name]);
}
