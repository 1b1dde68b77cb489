/* The order in which threads visit functions. */
#include <sched.h>
#include <stdatomic.h>

#include "profgen/preinline/schedule.h"
#include "test.h"

enum { NAMES = 300 };

/* The times at which each function's visit began and ended. */
struct visit_log {
    atomic_uint clock;
    unsigned began[NAMES], ended[NAMES];
    uint32_t failing_name;
    struct pg_context_list list;
    pg_u32s order;
};

static void log_visit(void *context, unsigned worker, uint32_t name)
{
    (void)worker;
    struct visit_log *log = context;
    if (name == log->failing_name)
        pg_out_of_memory();
    log->began[name] = ++log->clock;
    sched_yield();
    log->ended[name] = ++log->clock;
}

static struct pg_error *visit_all(void *context)
{
    struct visit_log *log = context;
    pg_visit_functions(&log->list, &log->order, NAMES, 4, log_visit, log);
    return NULL;
}

/* Every function with an id that is no multiple of 10 is visited, from the highest id down. */
static void prepare(struct visit_log *log, struct pg_profile *profile)
{
    uint64_t seed = 1;
    for (uint32_t name = 1; name < NAMES; name++)
        pg_names_intern_guid(&profile->names, random_next(&seed));
    PG_AUTO_FREE pg_nodes nodes = {0};
    pg_vec_push(&nodes, &profile->root);
    for (uint32_t i = 0; i < 900; i++) {
        struct pg_node *node =
            pg_node_child(profile, nodes.items[random_below(&seed, i + 1)], 0, 1 + random_below(&seed, NAMES - 1));
        pg_vec_push(&nodes, node);
    }
    pg_context_list_of(&log->list, profile);
    for (uint32_t name = NAMES; name--;)
        if (name % 10)
            pg_vec_push(&log->order, name);
}

static void visit_log_deinit(struct visit_log *log)
{
    pg_context_list_deinit(&log->list);
    free(log->order.items);
}

TEST(functions_of_one_context_keep_their_order)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    PG_CLEANUP(visit_log_deinit) struct visit_log log = {0};
    prepare(&log, &profile);
    assert_ok(pg_guard(visit_all, &log));
    assert_int_equal(log.clock, 2 * log.order.count);
    for (size_t i = 0; i < log.list.count; i++) {
        const struct pg_node *node = log.list.nodes[i];
        for (const struct pg_node *caller = node->parent; caller->parent; caller = caller->parent) {
            uint32_t first = PG_MAX(node->name, caller->name), second = PG_MIN(node->name, caller->name);
            if (first != second && first % 10 && second % 10)
                assert_true(log.ended[first] && log.ended[first] < log.began[second]);
        }
    }
}

TEST(no_thread_waits_for_a_visit_that_ran_out_of_memory)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    PG_CLEANUP(visit_log_deinit) struct visit_log log = {.failing_name = NAMES - 5};
    prepare(&log, &profile);
    struct pg_error *error = pg_guard(visit_all, &log);
    assert_true(pg_error_is(error, PG_ERROR_NO_MEMORY));
    pg_error_destroy(error);
}

TEST_MAIN(cmocka_unit_test(functions_of_one_context_keep_their_order),
          cmocka_unit_test(no_thread_waits_for_a_visit_that_ran_out_of_memory))
