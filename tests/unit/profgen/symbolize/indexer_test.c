/* The index of this test's own code, against looking up one pc at a time. */
#include "profgen/symbolize/indexer.h"
#include "test.h"

static void close_binary(struct pg_binary **binary)
{
    pg_binary_close(*binary);
}

/* Returns how deep the pc is inlined. */
static size_t assert_place(struct pg_binary *binary, const struct pg_names *names, struct pg_place place, uint32_t pc)
{
    PG_AUTO_FREE pg_source_frames want = {0};
    assert_ok(pg_binary_symbolize(binary, pc, &want));
    PG_EACH (frame, &want) {
        if (!place.frame)
            abort();
        assert_true(pg_str_equal(pg_names_text(names, place.frame->name), frame->name));
        assert_int_equal(place.frame->depth, &pg_vec_last(&want) - frame);
        assert_int_equal(place.location,
                         pg_location_of((frame->line - frame->function_line) & 0xffff, frame->discriminator));
        place = (struct pg_place){place.frame->caller, place.frame->site};
    }
    assert_null(place.frame);
    return want.count;
}

TEST(every_wanted_pc_has_its_inline_stack)
{
    PG_CLEANUP(close_binary) struct pg_binary *binary = NULL;
    assert_ok(pg_binary_open("/proc/self/exe", NULL, &binary));
    if (!binary->debug_elf)
        skip();
    PG_AUTO_FREE pg_ranges wanted = {0};
    for (uint32_t pc = 0; pc + 3000 < binary->text.size; pc += PG_MAX(binary->text.size / 40, 9000))
        pg_vec_push(&wanted, (struct pg_range){pc, pc + 3000});
    PG_CLEANUP(pg_names_deinit) struct pg_names names = {0};
    PG_CLEANUP(pg_source_index_deinit) struct pg_source_index index = {0};
    assert_ok(pg_source_index_build(&index, binary, &names, &(struct pg_index_options){&wanted, false, 3}));

    struct pg_source_cursor cursor = {&index, NULL};
    size_t placed = 0;
    PG_EACH (range, &wanted) {
        for (uint32_t pc = range->start; pc < range->end; pc++) {
            struct pg_source source = pg_source_at(&cursor, pc);
            size_t depth = assert_place(binary, &names, source.place, pc);
            assert_int_equal(pg_is_inlined(&cursor, source.place), depth > 1);
            assert_true(source.end > pc);
            assert_place(binary, &names, source.place, source.end - 1);
            placed += depth > 0;
        }
    }
    assert_true(placed > 1000);
    assert_null(pg_source_at(&cursor, PG_EXTERNAL).place.frame);
}

TEST_MAIN(cmocka_unit_test(every_wanted_pc_has_its_inline_stack))
