#include "unwind/transition_sums.h"

#include "base/count.h"
#include "base/groups.h"
#include "base/lock.h"

enum { FIRST_INDEX_SIZE = 16 };

struct pg_transition_entry {
    uint32_t hash;
    uint32_t position; /* in `all`, counted from 1; 0 if the entry is free */
};

/* The transitions that one call adds. */
struct hashed_transitions {
    const struct pg_transition *transitions;
    uint32_t *hashes;
};

static uint64_t hash_of(const struct pg_transition *transition)
{
    uint64_t hash = pg_pack(transition->after.stack, transition->after.source) * 0x9e3779b97f4a7c15 +
                    pg_pack(transition->branch.from, transition->branch.to);
    return (hash ^ hash >> 32) * 0xc2b2ae3d27d4eb4f;
}

static bool is_same(const struct pg_transition *a, const struct pg_transition *b)
{
    return memcmp(a, b, offsetof(struct pg_transition, count)) == 0;
}

static void make_room(struct pg_transition_shard *shard, size_t added)
{
    size_t wanted = shard->all.count + added, size = PG_MAX(shard->mask + (size_t)1, FIRST_INDEX_SIZE);
    if (wanted > UINT32_MAX / 4)
        pg_out_of_memory();
    pg_vec_reserve(&shard->all, wanted);
    while (size < 2 * wanted)
        size *= 2;
    uint32_t mask = (uint32_t)size - 1;
    if (mask == shard->mask)
        return;
    struct pg_transition_entry *index = pg_alloc(size, sizeof *index);
    for (size_t i = 0; shard->index && i <= shard->mask; i++) {
        uint32_t at = shard->index[i].hash & mask;
        if (!shard->index[i].position)
            continue;
        while (index[at].position)
            at = (at + 1) & mask;
        index[at] = shard->index[i];
    }
    free(shard->index);
    shard->index = index;
    shard->mask = mask;
}

static void add_one(struct pg_transition_shard *shard, const struct pg_transition *transition, uint32_t hash)
{
    for (uint32_t at = hash;; at++) {
        struct pg_transition_entry *entry = &shard->index[at & shard->mask];
        if (!entry->position) {
            shard->all.items[shard->all.count++] = *transition;
            *entry = (struct pg_transition_entry){hash, (uint32_t)shard->all.count};
            return;
        }
        struct pg_transition *known = &shard->all.items[entry->position - 1];
        if (entry->hash == hash && is_same(known, transition)) {
            pg_count_add(&known->count, transition->count);
            return;
        }
    }
}

/* The first two loops only fetch the memory that the third needs. */
static void add_to_shard(struct pg_transition_shard *shard, struct hashed_transitions added, struct pg_group members)
{
    PG_HOLD_LOCK(&shard->lock);
    make_room(shard, members.count);
    PG_EACH (member, &members)
        __builtin_prefetch(&shard->index[added.hashes[*member] & shard->mask]);
    PG_EACH (member, &members) {
        struct pg_transition_entry entry = shard->index[added.hashes[*member] & shard->mask];
        __builtin_prefetch(shard->all.items + (entry.hash == added.hashes[*member] ? entry.position - 1 : 0), 1);
    }
    PG_EACH (member, &members)
        add_one(shard, &added.transitions[*member], added.hashes[*member]);
}

void pg_transition_sums_add(struct pg_transition_sums *sums, const pg_transitions *transitions)
{
    if (!transitions->count)
        return;
    PG_AUTO_FREE uint32_t *hashes = pg_realloc(NULL, transitions->count, sizeof *hashes);
    PG_AUTO_FREE uint32_t *shards = pg_realloc(NULL, transitions->count, sizeof *shards);
    for (size_t i = 0; i < transitions->count; i++) {
        uint64_t hash = hash_of(&transitions->items[i]);
        shards[i] = (uint32_t)(hash >> (64 - PG_TRANSITION_SHARD_BITS));
        hashes[i] = (uint32_t)(hash >> (32 - PG_TRANSITION_SHARD_BITS));
    }
    PG_CLEANUP(pg_groups_deinit) struct pg_groups by_shard = {0};
    pg_groups_init(&by_shard, shards, transitions->count, PG_TRANSITION_SHARDS);

    /* Each call starts at another shard, so that threads do not queue up behind one another. */
    for (size_t i = 0, first = shards[0]; i < PG_TRANSITION_SHARDS; i++) {
        size_t shard = (first + i) % PG_TRANSITION_SHARDS;
        struct pg_group members = pg_group_of(&by_shard, shard);
        if (members.count)
            add_to_shard(&sums->shards[shard], (struct hashed_transitions){transitions->items, hashes}, members);
    }
}

void pg_transition_shard_deinit(struct pg_transition_shard *shard)
{
    free(shard->all.items);
    free(shard->index);
    shard->all = (pg_transitions){0};
    shard->index = NULL;
    shard->mask = 0;
}

void pg_transition_sums_deinit(struct pg_transition_sums *sums)
{
    for (size_t i = 0; i < PG_TRANSITION_SHARDS; i++)
        pg_transition_shard_deinit(&sums->shards[i]);
}
