/* The order of functions. */
#include "test.h"
#include "writer/propeller/function_order.h"

static void expect_order(uint64_t size, const uint32_t want[4])
{
    PG_CLEANUP(pg_layout_graph_deinit) struct pg_layout_graph graph = {0};
    PG_AUTO_FREE pg_u32s order = {0};
    const struct pg_layout_node functions[] = {{size, 10}, {size, 90}, {size, 40}, {size, 20}};
    const struct pg_layout_edge calls[] = {{0, 1, 5}, {3, 1, 50}, {1, 3, 1}};
    pg_vec_append(&graph.nodes, functions, PG_LENGTH(functions));
    pg_vec_append(&graph.edges, calls, PG_LENGTH(calls));
    pg_order_functions(&graph, &order);
    assert_int_equal(order.count, PG_LENGTH(functions));
    assert_memory_equal(order.items, want, order.count * sizeof *want);
}

TEST(a_function_follows_its_most_frequent_caller)
{
    expect_order(100, (const uint32_t[]){3, 1, 2, 0});
}

TEST(no_cluster_outgrows_a_huge_page)
{
    expect_order(3 << 19, (const uint32_t[]){1, 2, 3, 0});
}

TEST_MAIN(cmocka_unit_test(a_function_follows_its_most_frequent_caller),
          cmocka_unit_test(no_cluster_outgrows_a_huge_page))
