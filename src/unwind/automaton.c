#include "unwind/automaton.h"

#include "base/count.h"

/* In place of a pc: there is no newer branch; a return went to no call; the stack no longer fits the branches. */
#define NO_BRANCH (PG_EXTERNAL - 1)
#define NO_CALL (PG_EXTERNAL - 2)
#define LOST (PG_EXTERNAL - 3)

enum { FIRST_BITS = 8, SPARSE_BELOW = 1 << 14, FALLS_THROUGH = 1, BOGUS = 2 };

/* Each is the other's inverse, modulo 2^64. */
#define SCRAMBLE UINT64_C(0x9e3779b97f4a7c15)
#define UNSCRAMBLE UINT64_C(0xf1de83e19937733d)

/* A step, with PG_EXTERNAL for what is no instruction. */
struct move {
    uint32_t callers, from, to, range_end;
};

/* A lane on its way, with the slot in which its next step probably is. */
struct front {
    uint64_t state, repeats;
    const uint64_t *branches;
    struct pg_transition *home;
};

static void allocate_steps(struct pg_automaton *automaton, unsigned bits)
{
    automaton->steps = pg_dense_alloc(sizeof *automaton->steps << bits);
    automaton->step_capacity = (size_t)1 << bits;
    automaton->shift = 64 - bits;
}

void pg_automaton_init(struct pg_automaton *automaton, const struct pg_code *code, bool with_stacks)
{
    automaton->code = code;
    automaton->with_stacks = with_stacks;
    automaton->lost_stack = pg_trie_child(&automaton->stacks, 0, LOST);
    allocate_steps(automaton, FIRST_BITS);
}

void pg_automaton_deinit(struct pg_automaton *automaton)
{
    pg_trie_deinit(&automaton->stacks);
    pg_table_deinit(&automaton->range_verdicts);
    pg_table_deinit(&automaton->targets);
    pg_dense_free(automaton->steps, automaton->step_capacity * sizeof *automaton->steps);
    free(automaton->branches.items);
    free(automaton->fresh.items);
    *automaton = (struct pg_automaton){0};
}

static uint64_t state_of(uint32_t callers, uint32_t source)
{
    return ~pg_pack(callers, source) * SCRAMBLE;
}

static uint32_t callers_of(uint64_t state)
{
    return (uint32_t)(~(state * UNSCRAMBLE) >> 32);
}

static struct move move_of(const struct pg_automaton *automaton, uint64_t state, uint64_t branch)
{
    uint32_t from = (uint32_t)branch, to = (uint32_t)(branch >> 32);
    return (struct move){callers_of(state), pg_code_flow(automaton->code, from) ? from : PG_EXTERNAL,
                         pg_code_flow(automaton->code, to) ? to : PG_EXTERNAL, (uint32_t)~(state * UNSCRAMBLE)};
}

static bool has_range(struct move move)
{
    return move.range_end != NO_BRANCH && (move.to != PG_EXTERNAL || move.range_end != PG_EXTERNAL);
}

static bool range_is_valid(struct pg_automaton *automaton, struct move move)
{
    if (move.to == PG_EXTERNAL || move.range_end == PG_EXTERNAL)
        return false;
    uint64_t range = pg_pack(move.to, move.range_end);
    uint32_t verdict = pg_table_get(&automaton->range_verdicts, range, 0);
    if (!verdict) {
        verdict = pg_code_falls_through(automaton->code, move.to, move.range_end) ? FALLS_THROUGH : BOGUS;
        pg_table_put(&automaton->range_verdicts, range, 0, verdict);
    }
    return verdict == FALLS_THROUGH;
}

/* The callers of the branch's source. */
static uint32_t unwind(struct pg_automaton *automaton, struct move move)
{
    if (move.callers == automaton->lost_stack || (has_range(move) && !range_is_valid(automaton, move)))
        return automaton->lost_stack;
    enum pg_flow flow = pg_code_flow(automaton->code, move.from);
    if (flow == PG_FLOW_RETURN || move.from == PG_EXTERNAL) {
        if (move.to == PG_EXTERNAL)
            return pg_trie_child(&automaton->stacks, move.callers, PG_EXTERNAL);
        /* From another binary comes a return if it lands after a call, and otherwise a call. */
        uint32_t call = pg_code_call_before(automaton->code, move.to);
        if (flow == PG_FLOW_RETURN || call != PG_EXTERNAL)
            return pg_trie_child(&automaton->stacks, move.callers, call == PG_EXTERNAL ? NO_CALL : call);
    } else if (flow != PG_FLOW_CALL) {
        return move.callers;
    }
    struct pg_trie_node top = automaton->stacks.nodes.items[move.callers];
    return move.callers && top.label == move.from ? top.parent : move.callers;
}

static uint64_t next_state(struct pg_automaton *automaton, uint64_t state, uint64_t branch)
{
    struct move move = move_of(automaton, state, branch);
    if (move.from == PG_EXTERNAL && move.to == PG_EXTERNAL)
        return state;
    if (move.to != PG_EXTERNAL && !pg_table_get(&automaton->targets, move.to, 0)) {
        pg_table_put(&automaton->targets, move.to, 0, 1);
        pg_vec_push(&automaton->fresh, move.to);
    }
    return state_of(automaton->with_stacks ? unwind(automaton, move) : 0, move.from);
}

static inline uint64_t hash_of(uint64_t state, uint64_t branch)
{
    return (branch ^ state) * 0xc2b2ae3d27d4eb4f;
}

static inline struct pg_transition *probe(const struct pg_automaton *automaton, uint64_t state, uint64_t branch)
{
    for (size_t at = hash_of(state, branch) >> automaton->shift;; at = (at + 1) & (automaton->step_capacity - 1)) {
        struct pg_transition *step = &automaton->steps[at];
        if (!step->state || (step->state == state && step->branch == branch))
            return step;
    }
}

static void grow(struct pg_automaton *automaton)
{
    struct pg_transition *old = automaton->steps;
    size_t capacity = automaton->step_capacity;
    allocate_steps(automaton, 64 - automaton->shift + (capacity < SPARSE_BELOW ? 2 : 1));
    for (size_t i = 0; i < capacity; i++)
        if (old[i].state)
            *probe(automaton, old[i].state, old[i].branch) = old[i];
    pg_dense_free(old, capacity * sizeof *old);
}

__attribute__((noinline)) static struct pg_transition *find_step(struct pg_automaton *automaton, uint64_t state,
                                                                 uint64_t branch)
{
    struct pg_transition *step = probe(automaton, state, branch),
                         *home = &automaton->steps[hash_of(state, branch) >> automaton->shift];
    if (step->state && step->count > home->count) {
        /* The more frequent step gets the slot that is tried first. */
        struct pg_transition rarer = *home;
        *home = *step;
        *step = rarer;
        return home;
    }
    if (step->state)
        return step;
    automaton->step_count++;
    *step = (struct pg_transition){state, branch, 0, next_state(automaton, state, branch)};
    return step;
}

static inline struct pg_transition *fetch_home(struct pg_transition *steps, unsigned shift, uint64_t state,
                                               uint64_t branch)
{
    struct pg_transition *step = &steps[hash_of(state, branch) >> shift];
    __builtin_prefetch(step, 1);
    return step;
}

/* Takes every lane `depth` steps on. The table may not grow meanwhile. */
static void advance(struct pg_automaton *automaton, size_t depth)
{
    struct front fronts[PG_LANES], *end = fronts + automaton->lane_count;
    struct pg_transition *steps = automaton->steps;
    unsigned shift = automaton->shift;
    for (size_t i = 0; i < automaton->lane_count; i++) {
        const struct pg_lane *lane = &automaton->lanes[i];
        const uint64_t *branches = automaton->branches.items + lane->first;
        fronts[i] =
            (struct front){lane->state, lane->repeats, branches, fetch_home(steps, shift, lane->state, *branches)};
    }
    for (size_t at = 0; at < depth; at++) {
        for (struct front *front = fronts; front < end; front++) {
            struct pg_transition *step = front->home;
            const uint64_t *branch = front->branches + at;
            if (__builtin_expect(step->state != front->state || step->branch != branch[0], 0))
                step = find_step(automaton, front->state, branch[0]);
            uint64_t state = step->next_state, next = branch[1], count = step->count;
            pg_count_add(&count, front->repeats);
            step->count = count;
            front->state = state;
            front->home = fetch_home(steps, shift, state, next);
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < automaton->lane_count; i++) {
        struct pg_lane lane = automaton->lanes[i];
        automaton->lanes[kept] =
            (struct pg_lane){fronts[i].state, lane.repeats, lane.first + depth, lane.count - depth};
        kept += lane.count > depth;
    }
    automaton->lane_count = kept;
}

static void walk_lanes(struct pg_automaton *automaton)
{
    /* Looking ahead reads one branch past a lane's end. */
    *pg_automaton_room(automaton, 1) = 0;
    while (automaton->step_count + automaton->branches.count >=
           automaton->step_capacity / (automaton->step_capacity < SPARSE_BELOW ? 4 : 2))
        grow(automaton);
    while (automaton->lane_count) {
        size_t shortest = SIZE_MAX;
        for (size_t i = 0; i < automaton->lane_count; i++)
            shortest = PG_MIN(shortest, automaton->lanes[i].count);
        advance(automaton, shortest);
    }
    automaton->branches.count = 0;
}

void pg_automaton_add(struct pg_automaton *automaton, size_t count, uint32_t callers, uint64_t repeats)
{
    automaton->lanes[automaton->lane_count++] =
        (struct pg_lane){state_of(callers, NO_BRANCH), repeats, automaton->branches.count, count};
    automaton->branches.count += count;
    pg_count_add(&automaton->samples, repeats);
    pg_count_add(&automaton->ranges, pg_count_times(repeats, count - 1));
    if (automaton->lane_count == PG_LANES)
        walk_lanes(automaton);
}

/* The compiler sees no context through another binary's frames. */
static uint32_t *contexts_of_stacks(const struct pg_trie *stacks, struct pg_trie *contexts)
{
    uint32_t *ids = pg_alloc(stacks->nodes.count, sizeof *ids);
    for (size_t i = 1; i < stacks->nodes.count; i++) {
        struct pg_trie_node node = stacks->nodes.items[i];
        if (node.label == NO_CALL)
            ids[i] = ids[node.parent];
        else if (node.label < PG_MAX_TEXT_SIZE)
            ids[i] = pg_trie_child(contexts, ids[node.parent], node.label);
    }
    return ids;
}

static void judge_branch(const struct pg_automaton *automaton, const struct pg_transition *step,
                         struct pg_walk_stats *stats)
{
    uint8_t from = pg_code_mark(automaton->code, (uint32_t)step->branch),
            to = pg_code_mark(automaton->code, (uint32_t)(step->branch >> 32));
    if (from == PG_MARK_OUTSIDE && to == PG_MARK_OUTSIDE)
        return;
    pg_count_add(&stats->branches, step->count);

    /* An interrupt or a system call leaves the binary from any instruction. */
    bool plain = from >> PG_MARK_FLOW_SHIFT == PG_FLOW_PLAIN && to != PG_MARK_OUTSIDE;
    if (plain || from == PG_MARK_INSIDE || to == PG_MARK_INSIDE)
        pg_count_add(&stats->misplaced, step->count);
    if (from >> PG_MARK_FLOW_SHIFT == PG_FLOW_CALL && callers_of(step->next_state) != automaton->lost_stack) {
        pg_count_add(&stats->calls, step->count);
        if (callers_of(step->next_state) == callers_of(step->state))
            pg_count_add(&stats->unmatched_calls, step->count);
    }
}

void pg_automaton_finish(struct pg_automaton *automaton, struct pg_counters *ret, struct pg_walk_stats *stats)
{
    walk_lanes(automaton);
    PG_AUTO_FREE uint32_t *contexts = contexts_of_stacks(&automaton->stacks, &ret->contexts);
    pg_vec_reserve(&ret->ranges.added, automaton->step_count);
    pg_vec_reserve(&ret->branches.added, automaton->step_count);
    uint64_t without_range = 0;
    for (const struct pg_transition *step = automaton->steps; step < automaton->steps + automaton->step_capacity;
         step++) {
        if (!step->state)
            continue;
        judge_branch(automaton, step, stats);
        struct move move = move_of(automaton, step->state, step->branch);
        uint32_t after = callers_of(step->next_state);
        if (move.to != PG_EXTERNAL)
            pg_counter_add(&ret->branches, move.from == PG_EXTERNAL ? 0 : contexts[after], move.from, move.to,
                           step->count);
        if (!has_range(move) || (move.from == PG_EXTERNAL && move.to == PG_EXTERNAL)) {
            pg_count_add(&without_range, step->count);
            continue;
        }
        pg_count_add(&stats->ranges, step->count);
        if ((automaton->with_stacks && after != automaton->lost_stack) || range_is_valid(automaton, move))
            pg_counter_add(&ret->ranges, contexts[move.callers], move.to, move.range_end, step->count);
        else
            pg_count_add(&stats->bogus_ranges, step->count);
    }

    /* No range follows a sample's newest branch. Every other step without a range ran outside the binary. */
    ret->ledger.read = automaton->ranges;
    pg_ledger_drop(&ret->ledger, PG_DROP_RANGE_OUTSIDE_BINARY,
                   without_range - PG_MIN(automaton->samples, without_range));
    pg_ledger_drop(&ret->ledger, PG_DROP_IMPOSSIBLE, stats->bogus_ranges);
}
