/* The trie of labels, on random sequences. */
#include "base/trie.h"
#include "test.h"

TEST(preorder_follows_each_node_with_its_descendants)
{
    struct pg_trie trie = {0};
    uint64_t seed = 3;
    for (int i = 0; i < 2000; i++)
        pg_trie_child(&trie, random_below(&seed, (uint32_t)pg_trie_size(&trie)), random_below(&seed, 4));
    PG_AUTO_FREE uint32_t *order = pg_trie_preorder(&trie);
    PG_AUTO_FREE bool *seen = pg_alloc(pg_trie_size(&trie), sizeof *seen);
    for (size_t i = 1; i < pg_trie_size(&trie); i++) {
        uint32_t above = order[i - 1], parent = trie.nodes.items[order[i]].parent;
        while (above && above != parent)
            above = trie.nodes.items[above].parent;
        assert_int_equal(above, parent);
        assert_true(order[i] && !seen[order[i]]);
        seen[order[i]] = true;
    }
    pg_trie_deinit(&trie);
}

TEST(following_keeps_the_common_beginning)
{
    PG_CLEANUP(pg_trie_deinit) struct pg_trie trie = {0};
    uint64_t seed = 4;
    for (int i = 0; i < 200; i++)
        pg_trie_child(&trie, random_below(&seed, (uint32_t)pg_trie_size(&trie)), random_below(&seed, 9));
    PG_AUTO_FREE pg_u32s path = {0};
    for (int i = 0; i < 2000; i++) {
        PG_AUTO_FREE pg_u32s before = {0};
        pg_vec_append(&before, path.items, path.count);
        uint32_t id = random_below(&seed, (uint32_t)pg_trie_size(&trie));
        size_t kept = pg_trie_follow(&trie, id, &path), common = 0;
        for (size_t at = path.count; at--; id = trie.nodes.items[id].parent)
            assert_int_equal(path.items[at], id);
        assert_int_equal(id, 0);
        while (common < path.count && common < before.count && path.items[common] == before.items[common])
            common++;
        assert_int_equal(kept, common);
    }
}

TEST_MAIN(cmocka_unit_test(preorder_follows_each_node_with_its_descendants),
          cmocka_unit_test(following_keeps_the_common_beginning))
