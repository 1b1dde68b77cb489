/* The small algorithms between samples and profiles, against examples and against plain models. */
#include "binary/discriminator.h"
#include "binary/elf/symbols.h"
#include "counters/counters.h"
#include "profgen/build/coverage.h"
#include "profgen/context/recursion.h"
#include "test.h"
#include "unwind/window.h"

TEST(canonical_names)
{
    static const struct {
        const char *in, *canonical, *origin;
    } cases[] = {
        {"f.llvm.7", "f", "f"},
        {"f.part.0.llvm.7", "f", "f"},
        {"f.__uniq.3.llvm.7", "f.__uniq.3", "f.__uniq.3"},
        {"f.llvm.7.x", "f.llvm.7.x", "f.llvm.7.x"},
        {"f.isra.0.cold", "f.isra.0.cold", "f"},
        {"f.resume", "f.resume", "f"},
    };
    for (size_t i = 0; i < PG_LENGTH(cases); i++) {
        assert_text(pg_name_canonical(pg_str_of(cases[i].in)), cases[i].canonical);
        assert_text(pg_name_of_origin(pg_str_of(cases[i].in)), cases[i].origin);
    }
}

static uint32_t append_component(uint32_t later, uint32_t value)
{
    if (!value)
        return later << 1 | 1;
    return value < 32 ? later << 7 | value << 1 : later << 14 | (value & 0xfe0) << 2 | 0x40 | (value & 0x1f) << 1;
}

TEST(discriminators_decode)
{
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        uint32_t base = random_below(&seed, 4096) >> random_below(&seed, 13), factor = 2 + random_below(&seed, 99);
        uint32_t packed = append_component(append_component(0, factor), base);
        assert_int_equal(pg_discriminator_base(packed), base);
        assert_int_equal(pg_discriminator_factor(packed), factor);
    }
    assert_int_equal(pg_discriminator_factor(4), 1);
    assert_int_equal(pg_discriminator_base(9 << 3 | 7), 9);
    assert_int_equal(pg_discriminator_base(PG_PROBE_HOLDS_BASE | 2 << 16 | 9 << 3 | 7), 2);
}

TEST(contexts_shorten)
{
    static const struct {
        const char *in, *want;
        struct pg_context_limits limits;
    } cases[] = {
        {"", "", {-1, -1}},         {"aaaab", "ab", {-1, -1}},      {"xabcabcabcy", "xabcy", {-1, -1}},
        {"abbabb", "ab", {-1, -1}}, {"abcabd", "abcabd", {-1, -1}}, {"aabcbc", "abcbc", {1, -1}},
        {"aab", "aab", {0, -1}},    {"abccc", "bc", {-1, 2}},
    };
    for (size_t i = 0; i < PG_LENGTH(cases); i++) {
        PG_AUTO_FREE pg_u32s frames = {0};
        char got[16] = {0};
        for (const char *at = cases[i].in; *at; at++)
            pg_vec_push(&frames, (uint32_t)*at);
        pg_context_shorten(&frames, cases[i].limits);
        for (size_t at = 0; at < frames.count; at++)
            got[at] = (char)frames.items[at];
        assert_string_equal(got, cases[i].want);
    }
}

TEST(settled_ranges_cover_as_their_sum)
{
    enum { CONTEXTS = 3, SIZE = 64 };
    for (uint64_t round = 0, seed = 2; round < 200; round++) {
        PG_AUTO_COUNTERS struct pg_counters counters = {0};
        uint64_t want[CONTEXTS][SIZE] = {0};
        for (uint32_t label = 1; label < CONTEXTS; label++)
            pg_trie_child(&counters.contexts, 0, label);
        for (uint64_t i = 0; i < 3 * round; i++) {
            uint32_t context = random_below(&seed, CONTEXTS), from = random_below(&seed, SIZE - 8),
                     to = from + random_below(&seed, 8);
            pg_counter_add(&counters.ranges, context, from, to, i + 1);
            for (uint32_t pc = from; pc <= to; pc++)
                want[context][pc] += i + 1;
        }
        pg_counters_sum(&counters, 1 + round % 2);
        struct pg_coverage coverage = {0};
        for (size_t context = 0; context < CONTEXTS; context++) {
            uint64_t got[SIZE] = {0};
            pg_coverage_sum(&coverage, pg_counters_in(&counters.ranges, context));
            PG_EACH (run, &coverage.ranges)
                for (uint32_t pc = run->range.start; pc < run->range.end; pc++)
                    got[pc] += run->count;
            assert_memory_equal(got, want[context], sizeof got);
        }
        pg_coverage_deinit(&coverage);
    }
}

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

TEST(windows_translate_alike_in_groups_and_singly)
{
    uint64_t seed = 5;
    for (int round = 0; round < 2000; round++) {
        struct pg_text text = {random_next(&seed) >> 20, random_below(&seed, PG_MAX_TEXT_SIZE) >> round % 32};
        struct pg_image image = {.size = random_below(&seed, UINT32_MAX) >> round % 29, .bias = random_next(&seed)};
        image.start = text.base + image.bias + random_below(&seed, 99) - 50;
        uint64_t addresses[19], edges[] = {0, image.size, text.size, UINT64_C(1) << 32};
        uint32_t got[19], want[19];
        bool any = false;
        for (size_t i = 0; i < PG_LENGTH(addresses); i++) {
            addresses[i] = image.start + edges[random_below(&seed, 4)] + random_below(&seed, 9) - 4;
            want[i] =
                addresses[i] - image.start < image.size ? pg_text_pc(text, addresses[i] - image.bias) : PG_EXTERNAL;
            any |= want[i] != PG_EXTERNAL;
        }
        assert_int_equal(pg_window_translate(pg_window_of(&image, text), addresses, PG_LENGTH(addresses), got), any);
        assert_memory_equal(got, want, sizeof got);
    }
}

TEST(radix_sort_is_stable)
{
    uint64_t seed = 4;
    for (size_t count = 0; count < 3000; count += 1 + count / 2) {
        PG_AUTO_FREE struct pg_keyed *items = pg_alloc(count, sizeof *items);
        uint64_t mask = random_next(&seed) & UINT64_C(0xf00f00000f0000f3), sum = 0;
        for (size_t i = 0; i < count; i++) {
            items[i] = (struct pg_keyed){random_next(&seed) & mask, i};
            sum += items[i].key ^ i;
        }
        pg_sort_keyed(items, count);
        for (size_t i = 0; i < count; i++) {
            sum -= items[i].key ^ items[i].value;
            assert_true(!i || items[i - 1].key < items[i].key ||
                        (items[i - 1].key == items[i].key && items[i - 1].value < items[i].value));
        }
        assert_int_equal(sum, 0);
    }
}

TEST_MAIN(cmocka_unit_test(canonical_names), cmocka_unit_test(discriminators_decode),
          cmocka_unit_test(contexts_shorten), cmocka_unit_test(settled_ranges_cover_as_their_sum),
          cmocka_unit_test(preorder_follows_each_node_with_its_descendants),
          cmocka_unit_test(windows_translate_alike_in_groups_and_singly), cmocka_unit_test(radix_sort_is_stable))
