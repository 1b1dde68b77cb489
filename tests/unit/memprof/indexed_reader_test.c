/* The reader of indexed heap profiles, on a file that is assembled by hand. */
#include "memprof/indexed.h"
#include "test.h"

enum { INLINED = 0x11, CALLER = 0x22, MAIN = 0x33 }; /* GUIDs */

/* The positions of the stacks in the tree, in words. */
enum { CALL_STACK = 0, ALLOCATION_STACK = 3 };

static void put(pg_buffer *out, uint64_t value, size_t size)
{
    pg_vec_append(out, &value, size);
}

static void patch_with_offset(pg_buffer *out, size_t at)
{
    memcpy(out->items + at, &(uint64_t){out->count}, sizeof(uint64_t));
}

static void put_frame(pg_buffer *out, uint64_t guid, uint32_t line, bool is_inline)
{
    put(out, guid, 8);
    put(out, pg_pack(/* column */ 9, line), 8);
    put(out, is_inline, 1);
}

/* An entry of the hash table: 5 allocations of 640 bytes in all, and perhaps a call site. */
static void put_record(pg_buffer *out, uint64_t guid, bool has_call)
{
    const uint64_t head[] = {guid, /* the size of the key */ 8, /* and of the data */ 32u + 4u * has_call, guid, 1};
    pg_vec_append(out, head, sizeof head);
    put(out, ALLOCATION_STACK, 4);
    put(out, 640, 8);
    put(out, 5, 4);
    put(out, has_call, 8);
    put(out, CALL_STACK, has_call ? 4 : 0);
}

static pg_buffer example(uint64_t section_version, uint32_t outermost_frame)
{
    enum { HEADER_SIZE = 72, SECTION = HEADER_SIZE + 16, OFFSETS = SECTION + 8 };
    const uint64_t start[] = {
        0x8169666f72706cff,
        UINT64_C(1) << 62 | 12,
        0,
        0,
        HEADER_SIZE,
        SECTION,
        HEADER_SIZE,
        0,
        HEADER_SIZE,
        /* an empty table of counters */ 0,
        0,
        section_version,
        0,
        0,
        0,
        /* the schema: TotalSize and AllocCount */ 2,
        5,
        1,
    };
    pg_buffer file = {0};
    pg_vec_append(&file, start, sizeof start);
    put_frame(&file, INLINED, 1, true);
    put_frame(&file, CALLER, 2, false);
    put_frame(&file, MAIN, 3, false);

    /* The first stack is frame 1, and then a jump of 4 words to the last frame of the second. */
    patch_with_offset(&file, OFFSETS);
    const int32_t tree[] = {2, 1, -4, 3, 0, 1, (int32_t)outermost_frame};
    pg_vec_append(&file, tree, sizeof tree);

    patch_with_offset(&file, OFFSETS + 8);
    put(&file, /* the entries of this chain */ 2, 2);
    put_record(&file, INLINED, false);
    put_record(&file, CALLER, true);
    patch_with_offset(&file, OFFSETS + 16);
    const uint64_t buckets[] = {1, /* entries */ 2, 0};
    pg_vec_append(&file, buckets, sizeof buckets);
    return file;
}

static void assert_stack(const struct pg_heap *heap, uint32_t stack, const char *want)
{
    PG_AUTO_FREE pg_buffer got = {0};
    for (size_t depth = 0; depth < heap->stacks.items[stack].count; depth++) {
        const struct pg_heap_frame *frame = pg_heap_frame_at(heap, stack, depth);
        pg_buffer_printf(&got, "%jx:%u:%u%s;", (uintmax_t)heap->functions.items[frame->function].guid,
                         frame->line_offset, frame->column, frame->is_inline ? " inline" : "");
    }
    assert_text(pg_buffer_str(&got), want);
}

TEST(an_allocation_that_two_functions_list_is_added_once)
{
    PG_AUTO_FREE pg_buffer file = example(3, 2);
    PG_CLEANUP(pg_heap_deinit) struct pg_heap heap;
    pg_heap_init(&heap, false);
    assert_ok(pg_indexed_heap_read(&heap, "file", pg_buffer_str(&file)));
    assert_int_equal(heap.allocations.count, 1);
    assert_stack(&heap, heap.allocations.items[0].stack, "11:1:9 inline;22:2:9;33:3:9;");
    assert_int_equal(pg_heap_value(&heap, 0, PG_HEAP_ALLOC_COUNT), 5);
    assert_int_equal(pg_heap_value(&heap, 0, PG_HEAP_TOTAL_SIZE), 640);
    assert_int_equal(~heap.missing_fields, 1 << PG_HEAP_ALLOC_COUNT | 1 << PG_HEAP_TOTAL_SIZE);
    assert_int_equal(heap.calls.count, 1);
    assert_int_equal(heap.functions.items[heap.calls.items[0].function].guid, CALLER);
    assert_stack(&heap, heap.calls.items[0].stack, "22:2:9;33:3:9;");
}

TEST(a_newer_version_and_a_missing_frame_are_refused)
{
    PG_AUTO_FREE pg_buffer newer = example(5, 2), damaged = example(3, 3);
    PG_CLEANUP(pg_heap_deinit) struct pg_heap heap;
    pg_heap_init(&heap, false);
    assert_fails(pg_indexed_heap_read(&heap, "file", pg_buffer_str(&newer)), "section version 5");
    assert_fails(pg_indexed_heap_read(&heap, "file", pg_buffer_str(&damaged)), "cannot read a function's record");
}

TEST_MAIN(cmocka_unit_test(an_allocation_that_two_functions_list_is_added_once),
          cmocka_unit_test(a_newer_version_and_a_missing_frame_are_refused))
