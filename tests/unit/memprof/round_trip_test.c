/* Heap profiles read back from each version of the indexed format, and merge in any order. */
#include "memprof/indexed.h"
#include "test.h"

enum { SITES = 300, MAX_DEPTH = 40 };

/* Few choices at each depth, so that stacks share callers, contain each other and repeat. */
static void add_site(struct pg_heap *heap, uint64_t seed)
{
    uint32_t frames[MAX_DEPTH], depth = 1 + random_below(&seed, seed & 1 ? 3 : MAX_DEPTH);
    for (uint32_t i = depth; i--;) {
        uint32_t choice = random_below(&seed, 8) ? 0 : random_below(&seed, 12);
        struct pg_heap_frame frame = {pg_heap_function(heap, UINT64_MAX / (1 + choice % 5)), choice, i % 2, choice & 1};
        frames[i] = pg_heap_frame(heap, frame);
    }
    uint32_t stack = pg_heap_stack(heap, frames, depth);
    uint64_t values[] = {1 + random_below(&seed, 9), random_next(&seed) >> 20, random_below(&seed, 999), 7};
    pg_heap_add_allocation(heap, stack, values, (struct pg_u64_span){0});
    pg_heap_add_call(heap, (struct pg_heap_call){pg_heap_frame_at(heap, stack, 0)->function, stack, {0}});
}

/* Adds a run of seeded sites as one profile; a negative step adds them backwards. */
static void add_profile(struct pg_heap *heap, uint64_t first, int step)
{
    pg_heap_begin_profile(heap);
    for (int i = 0; i < SITES; i++)
        add_site(heap, first + (uint64_t)(step > 0 ? i : SITES - 1 - i));
}

/* Takes the profile, and leaves an empty one. */
static pg_buffer written(struct pg_heap *heap, unsigned version)
{
    pg_buffer bytes = {0};
    assert_ok(pg_indexed_heap_write(heap, version, &bytes));
    pg_heap_deinit(heap);
    pg_heap_init(heap, false);
    return bytes;
}

static void assert_written_as(struct pg_heap *heap, unsigned version, const pg_buffer *want)
{
    PG_AUTO_FREE pg_buffer got = written(heap, version);
    assert_true(pg_str_equal(pg_buffer_str(&got), pg_buffer_str(want)));
}

TEST(every_version_reads_back)
{
    struct pg_heap heap;
    pg_heap_init(&heap, false);
    for (unsigned seed = 0; seed < 30; seed++) {
        unsigned version = PG_HEAP_WITH_STACK_TABLE + seed % 3;
        add_profile(&heap, 1000 * seed, 1);
        PG_AUTO_FREE pg_buffer bytes = written(&heap, version);
        assert_ok(pg_indexed_heap_read(&heap, "test", pg_buffer_str(&bytes)));
        assert_int_equal(heap.allocations.count, SITES);
        assert_written_as(&heap, version, &bytes);
    }
    pg_heap_deinit(&heap);
}

TEST(merging_ignores_order_and_grouping)
{
    struct pg_heap heap;
    pg_heap_init(&heap, false);
    for (uint64_t seed = 0; seed < 10000; seed += 1000) {
        add_profile(&heap, seed, 1);
        add_profile(&heap, seed + SITES / 2, 1);
        assert_in_range(heap.allocations.count, SITES / 2, SITES * 3 / 2);
        PG_AUTO_FREE pg_buffer together = written(&heap, PG_HEAP_NEWEST);

        add_profile(&heap, seed, -1);
        PG_AUTO_FREE pg_buffer first = written(&heap, PG_HEAP_WITH_STACK_TREE);
        add_profile(&heap, seed + SITES / 2, -1);
        assert_ok(pg_indexed_heap_read(&heap, "test", pg_buffer_str(&first)));
        assert_written_as(&heap, PG_HEAP_NEWEST, &together);
    }
    pg_heap_deinit(&heap);
}

TEST(every_cut_is_refused)
{
    struct pg_heap heap;
    pg_heap_init(&heap, false);
    pg_heap_begin_profile(&heap);
    add_site(&heap, 2);
    PG_AUTO_FREE pg_buffer bytes = written(&heap, PG_HEAP_WITH_STACK_TREE);
    for (size_t size = 0; size < bytes.count; size++)
        assert_fails(pg_indexed_heap_read(&heap, "test", (struct pg_str){bytes.items, size}), "cut short");
    pg_heap_deinit(&heap);
}

TEST(sums_saturate_at_their_width)
{
    struct pg_heap_schema schema = pg_heap_schema(false);
    uint64_t values[] = {UINT32_MAX - 1, UINT64_MAX - 1, UINT32_MAX, 1};
    pg_heap_values_merge(&schema, values, (uint64_t[]){5, 5, 5, 5});
    uint64_t want[] = {UINT32_MAX, UINT64_MAX, UINT32_MAX + UINT64_C(5), 6};
    assert_memory_equal(values, want, sizeof want);
}

TEST_MAIN(cmocka_unit_test(every_version_reads_back), cmocka_unit_test(merging_ignores_order_and_grouping),
          cmocka_unit_test(every_cut_is_refused), cmocka_unit_test(sums_saturate_at_their_width))
