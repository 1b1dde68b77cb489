/* The blocks without counters get the counts that random walks through random functions really gave them. */
#include "rare/flow.h"

#include "test.h"

enum { BLOCKS = 30, BLOCK_SIZE = 8, WALKS = 200, FUNCTIONS = 300 };

/* Conditional jumps go anywhere and the others go forward, so every walk ends. */
static void make_function(struct pg_rare_block *blocks, uint64_t *seed)
{
    static const enum pg_flow flows[] = {PG_FLOW_PLAIN, PG_FLOW_CONDITIONAL, PG_FLOW_CONDITIONAL, PG_FLOW_CALL,
                                         PG_FLOW_JUMP};
    for (uint32_t i = 0; i < BLOCKS; i++) {
        enum pg_flow flow = i == BLOCKS - 1 ? PG_FLOW_RETURN : flows[random_below(seed, PG_LENGTH(flows))];
        uint32_t least = flow == PG_FLOW_JUMP || i < 2 ? i + 1 : i - 2;
        uint32_t wanted = least + random_below(seed, 6), target = PG_MIN(wanted, BLOCKS - 1);
        bool jumps = flow == PG_FLOW_JUMP || flow == PG_FLOW_CONDITIONAL;
        blocks[i] = (struct pg_rare_block){.first = i * BLOCK_SIZE,
                                           .last = i * BLOCK_SIZE,
                                           .end = (i + 1) * BLOCK_SIZE,
                                           .target = jumps ? target * BLOCK_SIZE : PG_EXTERNAL,
                                           .flow = flow,
                                           .has_unseen_entries = i == 0};
    }
}

static void walk(struct pg_rare_block *blocks, uint64_t *seed)
{
    for (struct pg_rare_block *block = blocks; block->count++, block->flow != PG_FLOW_RETURN;) {
        bool jumps = block->flow == PG_FLOW_JUMP || (block->flow == PG_FLOW_CONDITIONAL && !random_below(seed, 3));
        ++*(jumps ? &block->jumped : &block->passed);
        block = jumps ? &blocks[block->target / BLOCK_SIZE] : block + 1;
    }
}

TEST(short_blocks_get_their_true_counts)
{
    uint64_t seed = 24;
    for (int function = 0; function < FUNCTIONS; function++) {
        struct pg_rare_block truth[BLOCKS], blocks[BLOCKS];
        make_function(truth, &seed);
        for (int i = 0; i < WALKS; i++)
            walk(truth, &seed);

        /* Without a counter, a loop of short blocks could turn any number of times. */
        for (uint32_t i = 0; i < BLOCKS; i++) {
            blocks[i] = truth[i];
            bool is_short =
                i && truth[i].target > truth[i].first && truth[i].flow != PG_FLOW_CONDITIONAL && random_below(&seed, 2);
            blocks[i].count = is_short ? PG_UNKNOWN_COUNT : truth[i].count;
            blocks[i].passed = truth[i].flow == PG_FLOW_CONDITIONAL ? truth[i].passed : PG_UNKNOWN_COUNT;
            blocks[i].jumped = PG_UNKNOWN_COUNT;
        }
        pg_rare_complete_flow(blocks, BLOCKS);
        for (uint32_t i = 0; i < BLOCKS; i++) {
            assert_int_equal(blocks[i].count, truth[i].count);
            assert_int_equal(blocks[i].jumped, truth[i].jumped);
        }
    }
}

TEST(a_call_that_never_returns_adds_nothing_to_the_next_block)
{
    const uint64_t unknown = PG_UNKNOWN_COUNT;
    struct pg_rare_block blocks[] = {
        {0, 0, 8, 16, PG_FLOW_CONDITIONAL, .has_unseen_entries = true, .count = 10, .passed = 3, .jumped = unknown},
        {8, 8, 16, PG_EXTERNAL, PG_FLOW_CALL, .count = 3, .passed = unknown, .jumped = unknown},
        {16, 16, 18, PG_EXTERNAL, PG_FLOW_PLAIN, .count = unknown, .passed = unknown, .jumped = unknown},
        {18, 18, 26, PG_EXTERNAL, PG_FLOW_RETURN, .count = 7, .passed = unknown, .jumped = unknown},
    };
    pg_rare_complete_flow(blocks, PG_LENGTH(blocks));
    assert_int_equal(blocks[2].count, 7);
}

TEST_MAIN(cmocka_unit_test(short_blocks_get_their_true_counts),
          cmocka_unit_test(a_call_that_never_returns_adds_nothing_to_the_next_block))
