#include "unwind/rules.h"

#include "base/threads.h"
#include "toy.h"
#include "unwind/automaton.h"

/* The example in rules.h, and a function at 40 that calls another binary. */
static const char program[] = "nnnnnnnnnncnnnnnnnnn"
                              "cnnnnnjnnn"
                              "nrnnnnnnnn"
                              "ncnnr";

struct undone {
    struct pg_pc_branch branch;
    uint32_t stack[3]; /* afterwards, up to the first 0 */
};

static uint32_t stack_of(struct pg_unwind_rules *rules, const uint32_t *calls)
{
    uint32_t stack = 0;
    for (size_t i = 0; i < 3 && calls[i]; i++)
        stack = pg_stack_with(&rules->stacks, stack, calls[i]);
    return stack;
}

/* The sample's stack is the call at 10. */
static void assert_undoes(const struct undone *steps, size_t count)
{
    PG_CLEANUP(toy_binary_deinit) struct pg_binary binary = toy_binary(program);
    PG_CLEANUP(pg_context_trie_deinit) struct pg_context_trie stacks = {0};
    struct pg_unwind_rules rules = pg_unwind_rules_for(&binary.code, &stacks);
    struct pg_unwind_state state = {PG_NO_NEWER_BRANCH, pg_stack_with(&rules.stacks, 0, 10)};
    for (const struct undone *step = steps; step < steps + count; step++) {
        state = pg_undo_branch(&rules, state, step->branch);
        assert_int_equal(state.stack, stack_of(&rules, step->stack));
        assert_int_equal(state.source, step->branch.from);
    }
}

TEST(a_return_pushes_its_call_and_a_call_pops_itself)
{
    static const struct undone steps[] = {{{26, 28}, {10}}, {{31, 21}, {10, 20}}, {{20, 30}, {10}}, {{10, 20}, {0}}};
    assert_undoes(steps, PG_LENGTH(steps));
}

TEST(a_call_that_the_stack_lacks_leaves_it_alone)
{
    static const struct undone steps[] = {{{20, 30}, {10}}, {{10, 20}, {0}}};
    assert_undoes(steps, PG_LENGTH(steps));
}

TEST(a_return_to_no_call_pushes_a_placeholder)
{
    static const struct undone steps[] = {{{31, 24}, {10, PG_NO_CALL}}};
    assert_undoes(steps, PG_LENGTH(steps));
}

TEST(an_impossible_range_loses_the_stack_for_good)
{
    /* The range from 21 to 31 runs over the jump at 26. */
    static const struct undone steps[] = {
        {{31, 21}, {10, 20}}, {{31, 21}, {PG_STACK_LOST}}, {{20, 30}, {PG_STACK_LOST}}, {{10, 20}, {PG_STACK_LOST}}};
    assert_undoes(steps, PG_LENGTH(steps));
}

TEST(another_binary_returns_to_after_a_call_and_calls_anything_else)
{
    static const struct undone steps[] = {
        {{PG_EXTERNAL, 42}, {10, 41}}, /* a callback returned to the library, and that to us */
        {{31, PG_EXTERNAL}, {10, 41, PG_EXTERNAL}},
        {{PG_EXTERNAL, 30}, {10, 41}},
        {{41, PG_EXTERNAL}, {10}},
    };
    assert_undoes(steps, PG_LENGTH(steps));
}

struct flat_walks {
    const struct pg_code *code;
    struct pg_automaton_commons *commons;
    const struct pg_sample_walk *walks;
    size_t count;
    unsigned rounds;
};

static struct pg_error *walk_rounds(void *context, size_t task)
{
    (void)task;
    const struct flat_walks *job = context;
    struct pg_automaton automaton = {0};
    pg_automaton_init(&automaton, pg_unwind_rules_for(job->code, NULL), job->commons);
    for (unsigned i = 0; i < job->rounds; i++)
        pg_automaton_walk(&automaton, job->walks, job->count);
    pg_automaton_finish(&automaton);
    return NULL;
}

/* Lists the transitions after `rounds` threads have each gone through the walks `rounds` times, with the smallest
 * tables. */
static pg_transitions walk_flat(const struct pg_sample_walk *walks, size_t count, unsigned rounds, unsigned shared_bits)
{
    PG_CLEANUP(toy_binary_deinit) struct pg_binary binary = toy_binary(program);
    struct pg_automaton_commons commons = {.shared_bits = shared_bits};
    assert_ok(
        pg_parallel(rounds, rounds, walk_rounds, &(struct flat_walks){&binary.code, &commons, walks, count, rounds}));
    pg_automaton_commons_finish(&commons, 2);
    pg_transitions all = {0};
    for (size_t i = 0; i < PG_TRANSITION_SHARDS; i++)
        pg_vec_append(&all, commons.sums.shards[i].all.items, commons.sums.shards[i].all.count);
    pg_automaton_commons_deinit(&commons);
    return all;
}

TEST(transitions_are_stored_once_and_keep_branches_that_leave_the_binary)
{
    static const struct pg_pc_branch branches[] = {{PG_EXTERNAL, 42}, {41, PG_EXTERNAL}, {26, 40}, {0, 0}};
    PG_AUTO_FREE pg_transitions transitions =
        walk_flat((struct pg_sample_walk[]){{branches, 3, 0, 1}, {branches, 2, 0, 10}}, 2, 1, 0);
    assert_int_equal(transitions.count, 3);
    PG_EACH (transition, &transitions) {
        uint32_t from = transition->branch.from;
        assert_int_equal(transition->count, from == 26 ? 1 : 11);
        assert_int_equal(transition->branch.to, from == 26 ? 40 : from == 41 ? PG_EXTERNAL : 42);
        assert_int_equal(transition->after.source, from == 26 ? 41 : from == 41 ? PG_EXTERNAL : PG_NO_NEWER_BRANCH);
    }
}

TEST(counts_saturate)
{
    static const struct pg_pc_branch branches[] = {{26, 28}, {0, 0}};
    PG_AUTO_FREE pg_transitions transitions =
        walk_flat((struct pg_sample_walk[]){{branches, 1, 0, UINT64_MAX - 1}, {branches, 1, 0, 5}}, 2, 1, 0);
    assert_int_equal(transitions.items[0].count, UINT64_MAX);
}

TEST(evicted_transitions_keep_their_counts)
{
    enum { PCS = 45, COUNT = PCS * PCS };
    static struct pg_pc_branch branches[COUNT + 1];
    for (uint32_t i = 0; i < COUNT; i++)
        branches[i] = (struct pg_pc_branch){i % PCS, i / PCS};

    /* Without a shared table, with one that fills up, and with one that has room. */
    for (unsigned shared_bits = 0; shared_bits <= 16; shared_bits += 8) {
        struct pg_sample_walk walks[] = {{branches, COUNT, 0, 1}, {branches, COUNT, 0, 10}};
        PG_AUTO_FREE pg_transitions transitions = walk_flat(walks, 2, 3, shared_bits);
        assert_int_equal(transitions.count, COUNT);
        PG_EACH (transition, &transitions)
            assert_int_equal(transition->count, 3 * 3 * 11);

        walks[0].weight = UINT64_MAX / 5;
        PG_AUTO_FREE pg_transitions saturated = walk_flat(walks, 2, 4, shared_bits);
        PG_EACH (transition, &saturated)
            assert_int_equal(transition->count, UINT64_MAX);
    }
}

TEST_MAIN(cmocka_unit_test(a_return_pushes_its_call_and_a_call_pops_itself),
          cmocka_unit_test(a_call_that_the_stack_lacks_leaves_it_alone),
          cmocka_unit_test(a_return_to_no_call_pushes_a_placeholder),
          cmocka_unit_test(an_impossible_range_loses_the_stack_for_good),
          cmocka_unit_test(another_binary_returns_to_after_a_call_and_calls_anything_else),
          cmocka_unit_test(transitions_are_stored_once_and_keep_branches_that_leave_the_binary),
          cmocka_unit_test(counts_saturate), cmocka_unit_test(evicted_transitions_keep_their_counts))
