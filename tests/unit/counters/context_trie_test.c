/* The trie of named contexts, filled by several threads at once. */
#include "base/threads.h"
#include "counters/context_trie.h"
#include "test.h"

enum { CONTEXTS = 20000, THREADS = 4 };

/* Context i is a call from the earlier context `parent`. Context 0 is the root. */
struct planned_call {
    uint32_t parent, name;
    pg_location site;
};

struct trie_race {
    struct pg_context_trie trie;
    struct planned_call calls[CONTEXTS];
    uint32_t ids[THREADS][CONTEXTS];
};

static void add_all(void *context, unsigned worker, size_t thread, size_t end)
{
    (void)worker, (void)end;
    struct trie_race *race = context;
    struct pg_context_adder adder = {.trie = &race->trie};
    for (size_t i = 1; i < CONTEXTS; i++)
        race->ids[thread][i] = pg_context_child(&adder, race->ids[thread][race->calls[i].parent], race->calls[i].site,
                                                race->calls[i].name);
}

TEST(threads_that_add_the_same_contexts_get_the_same_ids)
{
    PG_AUTO_FREE struct trie_race *race = pg_alloc(1, sizeof *race);
    uint64_t seed = 1;
    for (uint32_t i = 1; i < CONTEXTS; i++) {
        uint32_t parent = random_below(&seed, i % 2 ? i : PG_MIN(i, 3));
        race->calls[i] =
            (struct planned_call){parent, 1 + random_below(&seed, 500),
                                  parent ? pg_location_of(random_below(&seed, 3), random_below(&seed, 2)) : 0};
    }
    pg_for_slices(THREADS, THREADS, 1, add_all, race);

    PG_AUTO_FREE bool *returned = pg_alloc(pg_context_trie_size(&race->trie), sizeof *returned);
    for (size_t i = 1; i < CONTEXTS; i++) {
        uint32_t id = race->ids[0][i];
        const struct pg_context *node = pg_context_at(&race->trie, id);
        assert_true(node->parent < id && node->parent == race->ids[0][race->calls[i].parent]);
        assert_true(node->name == race->calls[i].name && node->site == race->calls[i].site);
        for (size_t thread = 1; thread < THREADS; thread++)
            assert_int_equal(race->ids[thread][i], id);
        returned[id] = true;
    }
    for (uint32_t id = 0; id < pg_context_trie_size(&race->trie); id++)
        assert_int_equal(pg_context_at(&race->trie, id)->name != 0, returned[id]);
    pg_context_trie_deinit(&race->trie);
}

TEST(a_child_comes_after_a_parent_that_a_later_adder_made)
{
    PG_CLEANUP(pg_context_trie_deinit) struct pg_context_trie trie = {0};
    struct pg_context_adder early = {.trie = &trie}, late = {.trie = &trie};
    assert_int_equal(pg_context_trie_size(&trie), 1);
    uint32_t first = pg_context_child(&early, 0, 0, 7), second = pg_context_child(&late, first, 3, 8);
    assert_true(pg_context_child(&early, second, 3, 9) > second);
    assert_int_equal(pg_context_child(&early, first, 3, 8), second);
    assert_int_not_equal(pg_context_child(&early, first, 4, 8), second);
}

TEST_MAIN(cmocka_unit_test(threads_that_add_the_same_contexts_get_the_same_ids),
          cmocka_unit_test(a_child_comes_after_a_parent_that_a_later_adder_made))
