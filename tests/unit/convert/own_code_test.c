#include "convert/own_code.h"

#include "test.h"

TEST(system_files_are_told_by_folder_and_by_name)
{
    static const char *const system[] = {"/usr/bin/make", "/lib/x86_64-linux-gnu/libz.so.1", "/usr/lib64/libssl.so.3",
                                         "/opt/conda/lib/libstdc++.so.6.0.33", "/home/a/.rustup/lib/libstd-1f2e.so"};
    static const char *const own[] = {"/usr/local/bin/server", "/opt/app/lib/libcore.so", "/library/app",
                                      "/home/a/build/libcache.so", "/srv/usr/bin/app"};
    for (size_t i = 0; i < PG_LENGTH(system); i++)
        assert_true(pg_is_system_file(pg_str_of(system[i])));
    for (size_t i = 0; i < PG_LENGTH(own); i++)
        assert_false(pg_is_system_file(pg_str_of(own[i])));
}

TEST_MAIN(cmocka_unit_test(system_files_are_told_by_folder_and_by_name))
