#include "unwind/automaton.h"

#include "base/assert.h"
#include "base/count.h"

/* A transition that is not in its home slot costs a mispredicted branch, so the table stays sparse while that is
 * cheap. A large one is limited by the time that it takes to clear its memory. */
enum { FIRST_BITS = 8, SPARSE_BELOW = 1 << 14, DENSE_FROM = 1 << 18 };

/* The table holds states scrambled, so that one multiplication hashes a state and a branch together. These factors are
 * each other's inverses modulo 2^64. No state scrambles to 0, which marks a free slot. */
#define SCRAMBLE UINT64_C(0x9e3779b97f4a7c15)
#define UNSCRAMBLE UINT64_C(0xf1de83e19937733d)

union pg_transition_slot {
    struct {
        uint64_t state, branch, count, next_state;
    };
    struct pg_transition finished;
};

_Static_assert(sizeof(union pg_transition_slot) == sizeof(struct pg_transition), "slots become an array of these");

/* A walk on its way. */
struct lane {
    uint64_t state, weight;
    const struct pg_pc_branch *branches;
    union pg_transition_slot *home; /* of its next transition */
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

void pg_automaton_init(struct pg_automaton *automaton, const struct pg_code *code, bool with_stacks)
{
    pg_unwind_rules_init(&automaton->rules, code, with_stacks);
    allocate_slots(automaton, FIRST_BITS);
}

void pg_automaton_deinit(struct pg_automaton *automaton)
{
    pg_unwind_rules_deinit(&automaton->rules);
    pg_dense_free(automaton->slots, automaton->capacity * sizeof *automaton->slots);
    *automaton = (struct pg_automaton){0};
}

static inline size_t home_of(uint64_t state, uint64_t branch, unsigned shift)
{
    return (branch ^ state) * 0xc2b2ae3d27d4eb4f >> shift;
}

/* The transition's slot, or the free one where it belongs. */
static inline union pg_transition_slot *probe(const struct pg_automaton *automaton, size_t home, uint64_t state,
                                              uint64_t branch)
{
    for (size_t at = home;; at = (at + 1) & (automaton->capacity - 1)) {
        union pg_transition_slot *slot = &automaton->slots[at];
        if (!slot->state || (slot->state == state && slot->branch == branch))
            return slot;
    }
}

/* Moves the used slots to the front. Whether a slot is used cannot be predicted, so this does not branch on it. */
static void compact(union pg_transition_slot *slots, size_t capacity)
{
    for (size_t i = 0, kept = 0; i < capacity; i++) {
        union pg_transition_slot slot = slots[i];
        slots[kept] = slot;
        kept += slot.state != 0;
    }
}

static size_t most_transitions(size_t capacity)
{
    return capacity < SPARSE_BELOW ? capacity / 4 : capacity < DENSE_FROM ? capacity / 2 : capacity / 3 * 2;
}

static void grow(struct pg_automaton *automaton)
{
    union pg_transition_slot *old = automaton->slots;
    size_t capacity = automaton->capacity;
    allocate_slots(automaton, 64 - automaton->shift + (capacity < SPARSE_BELOW ? 2 : 1));
    compact(old, capacity);
    for (const union pg_transition_slot *slot = old; slot < old + automaton->count; slot++)
        *probe(automaton, home_of(slot->state, slot->branch, automaton->shift), slot->state, slot->branch) = *slot;
    pg_dense_free(old, capacity * sizeof *old);
}

/* For a transition that is not in its home slot. Adds it if it is new. */
__attribute__((noinline)) static union pg_transition_slot *
find_slot(struct pg_automaton *automaton, union pg_transition_slot *home, uint64_t state, uint64_t branch)
{
    union pg_transition_slot *slot = probe(automaton, (size_t)(home - automaton->slots), state, branch);
    if (!slot->state) {
        uint64_t next_state = scramble(pg_undo_branch(&automaton->rules, unscramble(state), unpack_branch(branch)));
        *slot = (union pg_transition_slot){.state = state, .branch = branch, .next_state = next_state};
        automaton->count++;
        PG_ASSERT(next_state && automaton->count < automaton->capacity);
    } else if (slot->count > home->count) {
        /* The more frequent transition gets the slot that is tried first. Probing still finds the other, since no slot
         * between the two is free. */
        union pg_transition_slot rarer = *home;
        *home = *slot;
        *slot = rarer;
        return home;
    }
    return slot;
}

static inline union pg_transition_slot *prefetch_home(union pg_transition_slot *slots, unsigned shift, uint64_t state,
                                                      const struct pg_pc_branch *branch)
{
    union pg_transition_slot *slot = &slots[home_of(state, pack_branch(branch), shift)];
    __builtin_prefetch(slot, 1);
    return slot;
}

/* Undoes the branches numbered from `first` up to `end` in each lane. */
static void advance(struct pg_automaton *automaton, struct lane *lanes, size_t count, size_t first, size_t end)
{
    union pg_transition_slot *slots = automaton->slots;
    unsigned shift = automaton->shift;
    for (size_t at = first; at < end; at++) {
        for (struct lane *lane = lanes; lane < lanes + count; lane++) {
            union pg_transition_slot *slot = lane->home;
            const struct pg_pc_branch *branch = lane->branches + at;
            if (__builtin_expect(slot->state != lane->state || slot->branch != pack_branch(branch), 0))
                slot = find_slot(automaton, slot, lane->state, pack_branch(branch));
            uint64_t state = slot->next_state, total = slot->count;
            pg_count_add(&total, lane->weight);
            slot->count = total;
            lane->state = state;
            lane->home = prefetch_home(slots, shift, state, branch + 1);
        }
    }
}

static void make_room(struct pg_automaton *automaton, const struct pg_sample_walk *walks, size_t count)
{
    size_t branches = 0;
    for (const struct pg_sample_walk *walk = walks; walk < walks + count; walk++) {
        branches += walk->count;
        pg_count_add(&automaton->samples, walk->weight);
        pg_count_add(&automaton->ranges, pg_count_times(walk->weight, walk->count - 1));
    }
    while (automaton->count + branches > most_transitions(automaton->capacity))
        grow(automaton);
}

void pg_automaton_walk(struct pg_automaton *automaton, const struct pg_sample_walk *walks, size_t count)
{
    PG_ASSERT(count <= PG_WALKS_AT_ONCE);
    make_room(automaton, walks, count);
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
}

static inline bool keeps_invariants(struct pg_automaton *automaton, struct pg_transitions transitions)
{
    uint64_t counted = 0, walked = automaton->samples;
    pg_count_add(&walked, automaton->ranges);
    PG_EACH (transition, &transitions) {
        if (scramble(pg_undo_branch(&automaton->rules, transition->after, transition->branch)) !=
            scramble(transition->before))
            return false;
        pg_count_add(&counted, transition->count);
    }
    return counted == walked;
}

struct pg_transitions pg_automaton_finish(struct pg_automaton *automaton)
{
    union pg_transition_slot *slots = automaton->slots;
    compact(slots, automaton->capacity);
    for (union pg_transition_slot *slot = slots; slot < slots + automaton->count; slot++) {
        struct pg_transition transition = {unscramble(slot->state), unpack_branch(slot->branch), slot->count,
                                           unscramble(slot->next_state)};
        slot->finished = transition;
    }
    struct pg_transitions transitions = {&slots->finished, automaton->count};
    PG_ASSERT(keeps_invariants(automaton, transitions));
    return transitions;
}
