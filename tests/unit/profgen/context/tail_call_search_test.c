/* Inferring the frames of tail calls. */
#include "base/location.h"
#include "profgen/context/tail_call_search.h"
#include "test.h"

enum { CALL = 1000 };

/* Functions are letters, and `jumps` lists pairs of them. The call reaches `callees`, and a jump's pc is the index of
 * its pair. `want` has the pcs of the way as digits. */
static void assert_way(const char *callees, const char *jumps, char goal, uint64_t max_depth, const char *want)
{
    PG_CLEANUP(pg_tail_calls_deinit) struct pg_tail_calls graph = {0};
    for (; *callees; callees++)
        pg_vec_push(&graph.calls, (struct pg_keyed){CALL, (uint32_t)(*callees - 'a')});
    for (size_t at = 0; at < strlen(jumps); at += 3)
        pg_vec_push(&graph.jumps, (struct pg_tail_call){(uint32_t)at / 3, (uint32_t)(jumps[at] - 'a'),
                                                        (uint32_t)(jumps[at + 1] - 'a')});
    pg_tail_calls_finish(&graph, 26, max_depth);
    PG_CLEANUP(pg_tail_call_search_deinit) struct pg_tail_call_search search = {0};
    PG_AUTO_FREE pg_u32s pcs = {0};
    pg_trie_path(&search.ways, pg_tail_calls_between(&search, &graph, CALL, (uint32_t)(goal - 'a')), &pcs);
    char got[16] = {0};
    for (size_t i = 0; i < pcs.count; i++)
        got[i] = (char)('0' + pcs.items[i]);
    assert_string_equal(got, want);
}

TEST(only_a_unique_way_is_put_back)
{
    assert_way("a", "bc ab ad", 'c', UINT64_MAX, "10");
    assert_way("a", "ab ba bc", 'c', UINT64_MAX, "02");
    assert_way("a", "ab ac bd cd", 'd', UINT64_MAX, "");
    assert_way("a", "ab ac bd cd de", 'e', UINT64_MAX, "");
    assert_way("ab", "ac bc", 'c', UINT64_MAX, "");
    assert_way("ac", "ac", 'c', UINT64_MAX, "");
    assert_way("a", "ab dc", 'c', UINT64_MAX, "");
}

TEST(a_limit_on_the_depth_hides_longer_ways)
{
    assert_way("a", "ab bc", 'c', 1, "");
    assert_way("a", "ab bc ac", 'c', 1, "2");
    assert_way("a", "ab bc ac", 'c', 2, "");
}

/* With a limit on the depth, even one that is never reached, only the depth-first search runs. */
TEST(the_search_from_both_ends_changes_no_answer)
{
    uint64_t seed = 1;
    size_t unique = 0;
    for (uint32_t round = 0; round < 600; round++) {
        uint32_t functions = 2 + round % 25;
        PG_CLEANUP(pg_tail_calls_deinit) struct pg_tail_calls graph = {0};
        for (uint32_t i = 0; i < 8; i++)
            pg_vec_push(&graph.calls, (struct pg_keyed){CALL + i % 5, random_below(&seed, functions)});
        for (uint32_t pc = 0, count = random_below(&seed, 3 * functions); pc < count; pc++)
            pg_vec_push(&graph.jumps,
                        (struct pg_tail_call){pc, random_below(&seed, functions), random_below(&seed, functions)});
        pg_tail_calls_finish(&graph, functions, UINT64_MAX);
        struct pg_tail_calls limited = graph;
        limited.max_depth = PG_MAX_DEPTH - 1;
        PG_CLEANUP(pg_tail_call_search_deinit) struct pg_tail_call_search quick = {0};
        PG_CLEANUP(pg_tail_call_search_deinit) struct pg_tail_call_search plain = {0};
        for (uint32_t query = 0; query < 6 * functions; query++) {
            uint32_t way = pg_tail_calls_between(&plain, &limited, CALL + query % 6, query / 6);
            assert_int_equal(pg_tail_calls_between(&quick, &graph, CALL + query % 6, query / 6), way);
            unique += way != 0;
        }
    }
    assert_true(unique > 1000);
}

TEST_MAIN(cmocka_unit_test(only_a_unique_way_is_put_back), cmocka_unit_test(a_limit_on_the_depth_hides_longer_ways),
          cmocka_unit_test(the_search_from_both_ends_changes_no_answer))
