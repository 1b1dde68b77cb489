#include "unwind/automaton.h"

#include "base/assert.h"
#include "base/count.h"

/* A transition that is not in its home slot costs a mispredicted branch, so the table stays sparse while it may grow.
 */
enum { FIRST_BITS = 8, SPARSE_BELOW = 1 << 14 };

enum { EVICTED_PER_ADDITION = 2048 };

/* The table holds states scrambled, so that one multiplication hashes a state and a branch together. These factors are
 * each other's inverses modulo 2^64. No state scrambles to 0, which marks a free slot. */
#define SCRAMBLE UINT64_C(0x9e3779b97f4a7c15)
#define UNSCRAMBLE UINT64_C(0xf1de83e19937733d)

struct pg_transition_slot {
    uint64_t state, branch, count, next_state;
};

/* A walk on its way. */
struct lane {
    uint64_t state, weight;
    const struct pg_pc_branch *branches;
    struct pg_transition_slot *home; /* of its next transition */
};

static uint64_t scramble(struct pg_unwind_state state)
{
    return ~pg_pack(state.stack, state.source) * SCRAMBLE;
}

static struct pg_unwind_state unscramble(uint64_t scrambled)
{
    uint64_t packed = ~(scrambled * UNSCRAMBLE);
    return (struct pg_unwind_state){.source = (uint32_t)packed, .stack = (uint32_t)(packed >> 32)};
}

static inline uint64_t pack_branch(const struct pg_pc_branch *branch)
{
    uint64_t packed;
    memcpy(&packed, branch, sizeof packed);
    return packed;
}

static struct pg_pc_branch unpack_branch(uint64_t packed)
{
    struct pg_pc_branch branch;
    memcpy(&branch, &packed, sizeof branch);
    return branch;
}

static void allocate_slots(struct pg_automaton *automaton, unsigned bits)
{
    automaton->slots = pg_dense_alloc(sizeof *automaton->slots << bits);
    automaton->capacity = (size_t)1 << bits;
    automaton->shift = 64 - bits;
}

void pg_automaton_init(struct pg_automaton *automaton, struct pg_unwind_rules rules,
                       struct pg_automaton_commons *commons, size_t max_bytes)
{
    automaton->rules = rules;
    automaton->commons = commons;
    automaton->max_capacity = max_bytes / sizeof *automaton->slots;
    allocate_slots(automaton, FIRST_BITS);
}

void pg_automaton_deinit(struct pg_automaton *automaton)
{
    pg_dense_free(automaton->slots, automaton->capacity * sizeof *automaton->slots);
    free(automaton->evicted.items);
    automaton->slots = NULL;
    automaton->evicted = (pg_transitions){0};
}

static inline size_t home_of(uint64_t state, uint64_t branch, unsigned shift)
{
    return (branch ^ state) * 0xc2b2ae3d27d4eb4f >> shift;
}

/* The other slot in which a transition with this home may lie. */
static inline struct pg_transition_slot *partner_of(const struct pg_automaton *automaton,
                                                    const struct pg_transition_slot *home)
{
    return &automaton->slots[(home - automaton->slots) ^ 1];
}

static inline bool holds(const struct pg_transition_slot *slot, uint64_t state, uint64_t branch)
{
    return slot->state == state && slot->branch == branch;
}

/* Lists the slot's transition as evicted, if it has one. Whether it has cannot be predicted, so this does not branch on
 * it. The list must have room. */
static inline void evict(pg_transitions *evicted, const struct pg_transition_slot *slot)
{
    evicted->items[evicted->count] = (struct pg_transition){unscramble(slot->state), unpack_branch(slot->branch),
                                                            slot->count, unscramble(slot->next_state)};
    evicted->count += slot->state != 0;
}

static void add_evicted(struct pg_automaton *automaton, size_t least)
{
    if (automaton->evicted.count < least)
        return;
    pg_transition_sums_add(&automaton->commons->sums, &automaton->evicted);
    automaton->evicted.count = 0;
}

/* The transitions that come to share a pair of slots did so before too, so there is room for all. */
static void grow(struct pg_automaton *automaton)
{
    struct pg_transition_slot *old = automaton->slots;
    size_t capacity = automaton->capacity;
    allocate_slots(automaton, 64 - automaton->shift + (4 * capacity <= automaton->max_capacity ? 2 : 1));
    for (const struct pg_transition_slot *slot = old; slot < old + capacity; slot++) {
        if (!slot->state)
            continue;
        struct pg_transition_slot *home = &automaton->slots[home_of(slot->state, slot->branch, automaton->shift)];
        *(home->state ? partner_of(automaton, home) : home) = *slot;
    }
    pg_dense_free(old, capacity * sizeof *old);
}

/* Returns the lane's next transition if it is in the partner of its home slot, and otherwise NULL. The more frequent of
 * the two transitions gets the slot that is tried first. */
static inline struct pg_transition_slot *find_in_partner(const struct pg_automaton *automaton, const struct lane *lane,
                                                         uint64_t branch)
{
    struct pg_transition_slot *home = lane->home, *partner = partner_of(automaton, home);
    if (!holds(partner, lane->state, branch))
        return NULL;
    if (partner->count <= home->count)
        return partner;
    struct pg_transition_slot rarer = *home;
    *home = *partner;
    *partner = rarer;
    return home;
}

/* With the branch's target, this makes a fingerprint of a transition. */
static inline uint64_t key_of(uint64_t state, struct pg_pc_branch branch)
{
    return state ^ branch.from * 0xc2b2ae3d27d4eb4f;
}

/* The cache holds only the usual transitions, after which the state's source is the branch's. */
static uint64_t find_next_state(struct pg_automaton *automaton, uint64_t state, struct pg_pc_branch branch)
{
    const struct pg_shared_cache *cache = &automaton->commons->next_stacks;
    struct pg_unwind_state next = {.source = branch.from};
    if (cache->slots && pg_shared_cache_get(cache, key_of(state, branch), branch.to, &next.stack))
        return scramble(next);
    next = pg_undo_branch(&automaton->rules, unscramble(state), branch);
    if (cache->slots && next.source == branch.from)
        pg_shared_cache_put(cache, key_of(state, branch), branch.to, next.stack);
    return scramble(next);
}

/* Another lane may have just added the same transition. */
static struct pg_transition_slot *add_transition(struct pg_automaton *automaton, const struct lane *lane,
                                                 uint64_t branch)
{
    struct pg_transition_slot *home = lane->home, *partner = partner_of(automaton, home);
    if (holds(home, lane->state, branch))
        return home;
    if (holds(partner, lane->state, branch))
        return partner;
    uint64_t next_state = find_next_state(automaton, lane->state, unpack_branch(branch));
    PG_ASSERT(next_state);
    struct pg_transition_slot *slot = partner->count < home->count ? partner : home;
    automaton->count += !slot->state;
    evict(&automaton->evicted, slot);
    *slot = (struct pg_transition_slot){.state = lane->state, .branch = branch, .next_state = next_state};
    return slot;
}

static inline struct pg_transition_slot *prefetch_home(struct pg_transition_slot *slots, unsigned shift, uint64_t state,
                                                       const struct pg_pc_branch *branch)
{
    struct pg_transition_slot *slot = &slots[home_of(state, pack_branch(branch), shift)];
    __builtin_prefetch(slot, 1);
    return slot;
}

static inline void take_transition(struct pg_transition_slot *slots, unsigned shift, struct lane *lane,
                                   struct pg_transition_slot *slot, const struct pg_pc_branch *next_branch)
{
    uint64_t state = slot->next_state, total = slot->count;
    pg_count_add(&total, lane->weight);
    slot->count = total;
    lane->state = state;
    lane->home = prefetch_home(slots, shift, state, next_branch);
}

/* Undoes branch number `at` in lanes whose transitions are not in the table. */
__attribute__((noinline)) static void advance_slowly(struct pg_automaton *automaton, struct lane *const *lanes,
                                                     size_t count, size_t at)
{
    pg_vec_reserve(&automaton->evicted, automaton->evicted.count + count);
    const struct pg_shared_cache *cache = &automaton->commons->next_stacks;
    for (size_t i = 0; i < count; i++) {
        if (cache->slots)
            pg_shared_cache_prefetch(cache, key_of(lanes[i]->state, lanes[i]->branches[at]));
        else
            pg_prefetch_for_undoing(&automaton->rules, unscramble(lanes[i]->state), lanes[i]->branches[at]);
    }
    for (size_t i = 0; i < count; i++) {
        const struct pg_pc_branch *branch = lanes[i]->branches + at;
        take_transition(automaton->slots, automaton->shift, lanes[i],
                        add_transition(automaton, lanes[i], pack_branch(branch)), branch + 1);
    }
}

/* Undoes the branches numbered from `first` up to `end` in each lane. */
static void advance(struct pg_automaton *automaton, struct lane *lanes, size_t count, size_t first, size_t end)
{
    struct pg_transition_slot *slots = automaton->slots;
    unsigned shift = automaton->shift;
    for (size_t at = first; at < end; at++) {
        struct lane *missed[PG_WALKS_AT_ONCE];
        size_t missed_count = 0;
        for (struct lane *lane = lanes; lane < lanes + count; lane++) {
            struct pg_transition_slot *slot = lane->home;
            const struct pg_pc_branch *branch = lane->branches + at;
            if (__builtin_expect(!holds(slot, lane->state, pack_branch(branch)), 0) &&
                !(slot = find_in_partner(automaton, lane, pack_branch(branch))))
                missed[missed_count++] = lane;
            else
                take_transition(slots, shift, lane, slot, branch + 1);
        }
        if (missed_count)
            advance_slowly(automaton, missed, missed_count, at);
    }
}

static bool should_grow(const struct pg_automaton *automaton)
{
    return automaton->count > automaton->capacity / (automaton->capacity < SPARSE_BELOW ? 4 : 3) &&
           2 * automaton->capacity <= automaton->max_capacity;
}

void pg_automaton_walk(struct pg_automaton *automaton, const struct pg_sample_walk *walks, size_t count)
{
    PG_ASSERT(count <= PG_WALKS_AT_ONCE);
    if (should_grow(automaton))
        grow(automaton);
    for (const struct pg_sample_walk *walk = walks; walk < walks + count; walk++) {
        pg_count_add(&automaton->samples, walk->weight);
        pg_count_add(&automaton->ranges, pg_count_times(walk->weight, walk->count - 1));
    }
    struct lane lanes[PG_WALKS_AT_ONCE];
    size_t lengths[PG_WALKS_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        uint64_t state = scramble((struct pg_unwind_state){.source = PG_NO_NEWER_BRANCH, .stack = walks[i].stack});
        lanes[i] = (struct lane){state, walks[i].weight, walks[i].branches,
                                 prefetch_home(automaton->slots, automaton->shift, state, walks[i].branches)};
        lengths[i] = walks[i].count;
    }

    /* All lanes go on until the shortest ends. */
    for (size_t done = 0; count;) {
        size_t shortest = SIZE_MAX, kept = 0;
        for (size_t i = 0; i < count; i++)
            shortest = PG_MIN(shortest, lengths[i]);
        advance(automaton, lanes, count, done, shortest);
        done = shortest;
        for (size_t i = 0; i < count; i++) {
            lanes[kept] = lanes[i];
            lengths[kept] = lengths[i];
            kept += lengths[i] > done;
        }
        count = kept;
    }
    add_evicted(automaton, EVICTED_PER_ADDITION);
}

void pg_automaton_finish(struct pg_automaton *automaton)
{
    for (size_t i = 0; i < automaton->capacity; i++) {
        pg_vec_reserve(&automaton->evicted, automaton->evicted.count + 1);
        evict(&automaton->evicted, &automaton->slots[i]);
        add_evicted(automaton, EVICTED_PER_ADDITION);
    }
    add_evicted(automaton, 1);
    pg_automaton_deinit(automaton);
}
