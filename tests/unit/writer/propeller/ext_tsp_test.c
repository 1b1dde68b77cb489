/* The order of basic blocks. */
#include "test.h"
#include "writer/propeller/ext_tsp.h"

static void expect_order(size_t blocks, const struct pg_layout_edge *edges, size_t count, const uint32_t *want)
{
    PG_CLEANUP(pg_layout_graph_deinit) struct pg_layout_graph graph = {0};
    PG_AUTO_FREE pg_u32s order = {0};
    for (size_t i = 0; i < blocks; i++)
        pg_vec_push(&graph.nodes, (struct pg_layout_node){16, 1});
    pg_vec_append(&graph.edges, edges, count);
    pg_ext_tsp_order(&graph, &order);
    assert_int_equal(order.count, blocks);
    assert_memory_equal(order.items, want, blocks * sizeof *want);
}

TEST(the_usual_path_falls_through)
{
    const struct pg_layout_edge edges[] = {{0, 1, 1}, {1, 3, 1}, {0, 2, 99}, {2, 3, 99}};
    expect_order(4, edges, PG_LENGTH(edges), (const uint32_t[]){0, 2, 3, 1});
}

/* 0 and 2 are joined first, but going through 1 saves more than the edge between them. */
TEST(a_chain_is_cut_where_that_gains)
{
    const struct pg_layout_edge edges[] = {{0, 2, 60}, {0, 1, 40}, {1, 2, 40}};
    expect_order(3, edges, PG_LENGTH(edges), (const uint32_t[]){0, 1, 2});
}

TEST(the_entry_stays_first)
{
    const struct pg_layout_edge edges[] = {{1, 0, 1000}, {0, 2, 10}};
    expect_order(3, edges, PG_LENGTH(edges), (const uint32_t[]){0, 2, 1});
}

/* A heavy path through all blocks is hidden among light edges. */
TEST(a_planted_path_is_found)
{
    uint64_t seed = 17;
    for (uint32_t blocks = 3; blocks < 600; blocks += 1 + blocks / 2) {
        PG_AUTO_FREE uint32_t *path = pg_alloc(blocks, sizeof *path);
        PG_AUTO_FREE PG_VEC(struct pg_layout_edge) edges = {0};
        for (uint32_t i = 1; i < blocks; i++) {
            uint32_t other = 1 + (uint32_t)(random_next(&seed) % i);
            path[i] = path[other];
            path[other] = i;
        }
        for (uint32_t i = 0; i + 1 < blocks; i++) {
            uint32_t far = (i + 2 + (uint32_t)(random_next(&seed) % (blocks - 2))) % blocks;
            pg_vec_push(&edges, (struct pg_layout_edge){path[i], path[i + 1], 1000 + random_next(&seed) % 1000});
            pg_vec_push(&edges, (struct pg_layout_edge){path[i], path[far], 1 + random_next(&seed) % 5});
        }
        expect_order(blocks, edges.items, edges.count, path);
    }
}

TEST_MAIN(cmocka_unit_test(the_usual_path_falls_through), cmocka_unit_test(a_chain_is_cut_where_that_gains),
          cmocka_unit_test(the_entry_stays_first), cmocka_unit_test(a_planted_path_is_found))
