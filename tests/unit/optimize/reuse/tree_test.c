#include "optimize/reuse/tree.h"

#include "test.h"

TEST(a_binary_keeps_its_name_through_versions)
{
    static const char *const cases[][2] = {{"/a/libz.so.1.2.13", "libz.so"},
                                           {"target/release/deps/my_app-0123456789abcdef", "my_app"},
                                           {"target/release/my-app", "my_app"},
                                           {"git-daemon", "git_daemon"},
                                           {"app.static", "app.static"}};
    for (size_t i = 0; i < PG_LENGTH(cases); i++) {
        PG_AUTO_FREE char *name = pg_lasting_name(pg_str_of(cases[i][0]));
        assert_string_equal(name, cases[i][1]);
    }
}

TEST_MAIN(cmocka_unit_test(a_binary_keeps_its_name_through_versions))
