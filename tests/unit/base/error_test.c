#include "base/error.h"

#include <errno.h>

#include "test.h"

TEST(a_copy_keeps_kind_and_message)
{
    const struct {
        struct pg_error *error;
        enum pg_error_kind kind;
    } cases[] = {{pg_error_new(PG_ERROR_BAD_INPUT, "%d%%s", 1), PG_ERROR_BAD_INPUT},
                 {pg_error_new(PG_ERROR_BAD_INPUT, "damaged"), PG_ERROR_BAD_INPUT},
                 {pg_error_no_memory(), PG_ERROR_NO_MEMORY},
                 {pg_error_system(ENOMEM, "map", "file"), PG_ERROR_NO_MEMORY},
                 {pg_error_system(ENOENT, "open", "file"), PG_ERROR_NOT_FOUND},
                 {pg_error_system(EIO, "read", "file"), PG_ERROR_SYSTEM}};
    for (size_t i = 0; i < PG_LENGTH(cases); i++) {
        struct pg_error *copy = pg_error_copy(cases[i].error);
        assert_string_equal(pg_error_message(copy), pg_error_message(cases[i].error));
        pg_error_destroy(cases[i].error);
        assert_int_equal(pg_error_kind(copy), cases[i].kind);
        assert_true(pg_error_is(copy, cases[i].kind));
        assert_false(pg_error_is(copy, PG_ERROR_USAGE));
        pg_error_destroy(copy);
    }
    assert_null(pg_error_copy(NULL));
    assert_false(pg_error_is(NULL, PG_ERROR_BAD_INPUT));
}

TEST_MAIN(cmocka_unit_test(a_copy_keeps_kind_and_message))
