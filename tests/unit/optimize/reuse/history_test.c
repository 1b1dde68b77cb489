#include "optimize/reuse/history.h"

#include "test.h"

TEST(a_history_is_read_whole_or_not_at_all)
{
    PG_CLEANUP(pg_history_deinit) struct pg_history written = {.committed = 7};
    pg_history_command(&written, 3)->plan = (struct pg_plan){UINT64_MAX, 5, 6};
    struct pg_built_file *product = pg_history_product(&written, "/a b/12 \n.o");
    product->key = 9;
    product->is_finished = true;
    pg_history_mark(&written, pg_str_of("a.c"));
    PG_AUTO_FREE pg_buffer text = {0};
    pg_history_format(&written, &text);

    for (size_t damaged = 0; damaged < text.count; damaged++) {
        PG_CLEANUP(pg_history_deinit) struct pg_history read = {0};
        text.items[damaged] ^= 0x10;
        pg_history_parse(&read, pg_buffer_str(&text));
        text.items[damaged] ^= 0x10;
        pg_history_parse(&read, (struct pg_str){text.items, damaged});
        assert_true(!read.marks.all.count && !read.commands.count && !read.products.count);
    }
    PG_CLEANUP(pg_history_deinit) struct pg_history read = {0};
    pg_history_parse(&read, pg_buffer_str(&text));
    assert_false(pg_history_has_mark(&read, pg_str_of("a.c")));
    read.committed = 7;
    assert_true(pg_history_has_mark(&read, pg_str_of("a.c")));
    assert_true(pg_history_command(&read, 3)->plan.profile == UINT64_MAX);
    assert_true(pg_history_product(&read, "/a b/12 \n.o")->is_finished);
}

TEST_MAIN(cmocka_unit_test(a_history_is_read_whole_or_not_at_all))
