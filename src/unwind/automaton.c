#include "unwind/automaton.h"

#include "base/assert.h"
#include "base/count.h"
#include "base/lock.h"
#include "base/threads.h"
#include "unwind/shared_table.h"

/* A transition that is not in its home slot costs a mispredicted branch, so the table stays sparse while it may grow.
 */
enum { FIRST_BITS = 8, SPARSE_BELOW = 1 << 14 };

/* A large table takes long to clear and to empty, so it grows only once it has had so many lookups for each slot. */
enum { LARGE_TABLE = 1 << 18, LOOKUPS_PER_SLOT = 32 };

enum { EVICTED_PER_ADDITION = 768, SHARED_SLOTS_PER_TASK = 8192, MISSES_PER_COPY = 16 };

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
                       struct pg_automaton_commons *commons)
{
    automaton->rules = rules;
    automaton->commons = commons;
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
    allocate_slots(automaton, 64 - automaton->shift + (4 * capacity <= automaton->commons->max_capacity ? 2 : 1));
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

/* Stores a transition with the count 0. Another lane may have just done so. */
static struct pg_transition_slot *store(struct pg_automaton *automaton, const struct lane *lane, uint64_t branch,
                                        uint64_t next_state)
{
    struct pg_transition_slot *home = lane->home, *partner = partner_of(automaton, home);
    if (holds(home, lane->state, branch))
        return home;
    if (holds(partner, lane->state, branch))
        return partner;
    struct pg_transition_slot *slot = partner->count < home->count ? partner : home;
    automaton->count += !slot->state;
    evict(&automaton->evicted, slot);
    *slot = (struct pg_transition_slot){.state = lane->state, .branch = branch, .next_state = next_state};
    return slot;
}

static inline struct pg_shared_transition *shared_pair(const struct pg_automaton *automaton, uint64_t state,
                                                       uint64_t branch)
{
    return &automaton->shared[2 * (home_of(state, branch, 32) >> (33 - automaton->commons->shared_bits))];
}

/* Counts a transition that is not in the automaton's own table, and returns its next state. */
static inline uint64_t count_missed(struct pg_automaton *automaton, const struct lane *lane, uint64_t branch)
{
    struct pg_shared_transition *pair = automaton->shared ? shared_pair(automaton, lane->state, branch) : NULL;
    struct pg_shared_transition *shared = pair ? pg_shared_transition_find(pair, lane->state, branch) : NULL;
    uint64_t next_state =
        shared ? atomic_load_explicit(&shared->next_state, memory_order_relaxed)
               : scramble(pg_undo_branch(&automaton->rules, unscramble(lane->state), unpack_branch(branch)));
    PG_ASSERT(next_state);
    if (pair && !shared)
        shared = pg_shared_transition_add(pair, lane->state, branch, next_state);
    if (shared && ++automaton->misses % MISSES_PER_COPY)
        pg_shared_transition_count(shared, lane->weight);
    else
        pg_count_add(&store(automaton, lane, branch, next_state)->count, lane->weight);
    return next_state;
}

static inline struct pg_transition_slot *prefetch_home(struct pg_transition_slot *slots, unsigned shift, uint64_t state,
                                                       const struct pg_pc_branch *branch)
{
    struct pg_transition_slot *slot = &slots[home_of(state, pack_branch(branch), shift)];
    __builtin_prefetch(slot, 1);
    return slot;
}

/* Undoes branch number `at` in lanes whose transitions are not in the table. */
__attribute__((noinline)) static void advance_slowly(struct pg_automaton *automaton, struct lane *const *lanes,
                                                     size_t count, size_t at)
{
    pg_vec_reserve(&automaton->evicted, automaton->evicted.count + count);
    for (size_t i = 0; i < count; i++) {
        if (automaton->shared)
            __builtin_prefetch(shared_pair(automaton, lanes[i]->state, pack_branch(&lanes[i]->branches[at])), 1);
        else
            pg_prefetch_for_undoing(&automaton->rules, unscramble(lanes[i]->state), lanes[i]->branches[at]);
    }
    for (size_t i = 0; i < count; i++) {
        struct lane *lane = lanes[i];
        lane->state = count_missed(automaton, lane, pack_branch(&lane->branches[at]));
        lane->home = prefetch_home(automaton->slots, automaton->shift, lane->state, &lane->branches[at + 1]);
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
                !(slot = find_in_partner(automaton, lane, pack_branch(branch)))) {
                missed[missed_count++] = lane;
                continue;
            }
            uint64_t state = slot->next_state, total = slot->count;
            pg_count_add(&total, lane->weight);
            slot->count = total;
            lane->state = state;
            lane->home = prefetch_home(slots, shift, state, branch + 1);
        }
        if (missed_count)
            advance_slowly(automaton, missed, missed_count, at);
    }
}

static size_t shared_size(const struct pg_automaton_commons *commons)
{
    return sizeof(struct pg_shared_transition) << commons->shared_bits;
}

static struct pg_shared_transition *borrow_shared_table(struct pg_automaton_commons *commons)
{
    PG_HOLD_LOCK(&commons->lock);
    if (!commons->shared)
        commons->shared = pg_dense_alloc(shared_size(commons));
    return commons->shared;
}

static void make_room(struct pg_automaton *automaton)
{
    bool may_grow = 2 * automaton->capacity <= automaton->commons->max_capacity;
    bool would_pay = automaton->capacity < LARGE_TABLE || automaton->lookups > LOOKUPS_PER_SLOT * automaton->capacity;
    if (may_grow && would_pay && automaton->count > automaton->capacity / (automaton->capacity < SPARSE_BELOW ? 4 : 3))
        grow(automaton);
    else if (!may_grow && automaton->commons->shared_bits && !automaton->shared &&
             automaton->count > automaton->capacity / 2)
        automaton->shared = borrow_shared_table(automaton->commons);
}

void pg_automaton_walk(struct pg_automaton *automaton, const struct pg_sample_walk *walks, size_t count)
{
    PG_ASSERT(count <= PG_WALKS_AT_ONCE);
    make_room(automaton);
    for (const struct pg_sample_walk *walk = walks; walk < walks + count; walk++) {
        automaton->lookups += walk->count;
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

static void add_shared_slots(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    struct pg_automaton_commons *commons = context;
    PG_AUTO_FREE pg_transitions found = {0};
    pg_vec_reserve(&found, end - first);
    for (const struct pg_shared_transition *slot = commons->shared + first; slot < commons->shared + end; slot++)
        evict(&found, &(struct pg_transition_slot){slot->state, slot->branch, slot->count, slot->next_state});
    pg_transition_sums_add(&commons->sums, &found);
}

static void release_shared_table(struct pg_automaton_commons *commons)
{
    if (commons->shared)
        pg_dense_free(commons->shared, shared_size(commons));
    commons->shared = NULL;
}

void pg_automaton_commons_finish(struct pg_automaton_commons *commons, unsigned threads)
{
    if (commons->shared)
        pg_for_slices(threads, (size_t)1 << commons->shared_bits, SHARED_SLOTS_PER_TASK, add_shared_slots, commons);
    release_shared_table(commons);
}

void pg_automaton_commons_deinit(struct pg_automaton_commons *commons)
{
    release_shared_table(commons);
    pg_transition_sums_deinit(&commons->sums);
}
