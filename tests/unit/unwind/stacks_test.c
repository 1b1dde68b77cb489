#include "unwind/stacks.h"

#include "toy.h"

enum { MAX_DEPTH = 6 };
#define OUT PG_EXTERNAL

TEST(frames_become_calls)
{
    /* There are calls at 1, 3 and 6. Each list ends at its first 0. */
    static const struct {
        uint32_t frames[MAX_DEPTH], calls[MAX_DEPTH];
        bool were_offsets;
    } cases[] = {
        {{9}, {0}, false},
        {{9, 7, 5, 2}, {1, 3, 6}, false},
        {{9, 7, OUT, OUT, 2}, {1, OUT, 6}, false}, /* a run of other binaries' frames is one */
        {{9, 7, OUT, OUT}, {6}, false},            /* and none at the outer end */
        {{OUT, OUT, 7, 2}, {1, 6}, false},         /* or next to a leaf outside */
        {{9, OUT, 2}, {1, OUT}, false},
        {{9, 7, 4, 2}, {1, OUT, 6}, false}, /* 4 is in the middle of an instruction */
        {{9, 7, 8, 2}, {6}, false},         /* 8 follows no call */
        {{9, 7, OUT, 8, 2}, {6}, false},
        {{9, 7, 8, 2}, {1, OUT, 6}, true},
    };
    PG_CLEANUP(toy_binary_deinit) struct pg_binary binary = toy_binary("ncnC.ncnnn");
    PG_CLEANUP(pg_context_trie_deinit) struct pg_context_trie trie = {0};
    PG_CLEANUP(pg_shared_cache_deinit) struct pg_shared_cache known = {0};
    pg_shared_cache_init(&known, 64);
    struct pg_context_adder stacks = {.trie = &trie};
    struct pg_stack_reader reader = {&binary.code, &stacks, known};

    /* In the second round, most stacks are known. */
    for (size_t i = 0; i < 2 * PG_LENGTH(cases); i++) {
        size_t index = i % PG_LENGTH(cases);
        struct pg_sampled_frames frames = {.pcs = cases[index].frames, .were_offsets = cases[index].were_offsets};
        while (frames.pcs[frames.count])
            frames.count++;
        uint32_t got = pg_stack_read(&reader, &frames, pg_stack_fingerprint(&reader, &frames)), want = 0;
        for (const uint32_t *call = cases[index].calls; *call; call++)
            want = pg_stack_with(&stacks, want, *call);
        assert_int_equal(got, want);
    }
}

TEST(a_recursion_is_told_apart_at_every_depth)
{
    enum { DEEPEST = 100 };
    uint32_t pcs[DEEPEST], ids[DEEPEST] = {0};
    PG_CLEANUP(toy_binary_deinit) struct pg_binary binary = toy_binary("cn");
    PG_CLEANUP(pg_context_trie_deinit) struct pg_context_trie trie = {0};
    PG_CLEANUP(pg_shared_cache_deinit) struct pg_shared_cache known = {0};
    pg_shared_cache_init(&known, 64);
    struct pg_context_adder stacks = {.trie = &trie};
    struct pg_stack_reader reader = {&binary.code, &stacks, known};
    for (size_t i = 0; i < DEEPEST; i++) {
        pcs[i] = 1;
        ids[i] = i ? pg_stack_with(&stacks, ids[i - 1], 0) : 0;
    }
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        struct pg_sampled_frames frames = {pcs, 1 + random_below(&seed, DEEPEST), false};
        assert_int_equal(pg_stack_read(&reader, &frames, pg_stack_fingerprint(&reader, &frames)),
                         ids[frames.count - 1]);
    }
}

TEST_MAIN(cmocka_unit_test(frames_become_calls), cmocka_unit_test(a_recursion_is_told_apart_at_every_depth))
