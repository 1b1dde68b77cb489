#include "watch/criteria.h"

#include <unistd.h>

#include "test.h"

static const char mounts[] = "25 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                             "30 25 0:26 / /no/cg/unified rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
                             "31 25 0:27 / /no/cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                             "32 25 0:28 /pod /no/cg/cpuset rw - cgroup cgroup rw,cpuset\n";

static bool is_in_cgroup(const char *path, const char *lines)
{
    PG_CLEANUP(pg_criteria_deinit) struct pg_criteria criteria = {0};
    assert_ok(pg_criteria_add_cgroup(&criteria, path, pg_str_of(mounts)));
    return pg_criteria_match_cgroup(&criteria, pg_str_of(lines));
}

static bool is_in_unit(const char *name, const char *lines)
{
    PG_CLEANUP(pg_criteria_deinit) struct pg_criteria criteria = {.user = 1000};
    assert_ok(pg_criteria_add_unit(&criteria, name));
    return pg_criteria_match_cgroup(&criteria, pg_str_of(lines));
}

static bool is_named(const char *name, const char *comm)
{
    PG_CLEANUP(pg_criteria_deinit) struct pg_criteria criteria = {0};
    assert_ok(pg_criteria_add_name(&criteria, name));
    return pg_criteria_match_name(&criteria, getpid(), comm);
}

TEST(a_cgroup_includes_those_below_it_and_no_namesake)
{
    assert_true(is_in_cgroup("/pool/web", "0::/pool/web\n"));
    assert_true(is_in_cgroup("pool//web/", "3:memory:/\n0::/pool/web/a:b\n"));
    assert_false(is_in_cgroup("/pool/web", "0::/pool/web2\n"));
    assert_false(is_in_cgroup("/pool/web", "0::/pool\n"));
    assert_false(is_in_cgroup("/pool/web", "0::/other/pool/web\n"));
    assert_false(is_in_cgroup("/pool/web", ""));
}

TEST(a_directory_names_a_cgroup_of_its_own_hierarchy)
{
    assert_true(is_in_cgroup("/no/cg/unified/web", "1:cpu,cpuacct:/\n0::/web\n"));
    assert_false(is_in_cgroup("/no/cg/unified/web", "1:cpu,cpuacct:/web\n0::/\n"));
    assert_true(is_in_cgroup("/no/cg/cpu/web", "1:cpu,cpuacct:/web\n0::/\n"));
    assert_false(is_in_cgroup("/no/cg/cpu/web", "2:cpuset:/web\n0::/web\n"));
    assert_true(is_in_cgroup("/no/cg/cpuset/web", "2:cpuset:/pod/web\n"));
    assert_true(is_in_cgroup("/no/cg/unified", "0::/any\n"));
}

TEST(a_unit_is_the_systems_or_the_users_own)
{
    assert_true(is_in_unit("web", "0::/system.slice/web.service\n"));
    assert_true(is_in_unit("web@1", "1:name=systemd:/system.slice/system-web.slice/web@1.service/workers\n"));
    assert_true(is_in_unit("cpu", "0::/system.slice/_cpu.service\n"));
    assert_true(is_in_unit("web.slice", "0::/web.slice/a.scope\n"));
    assert_true(is_in_unit("web", "0::/user.slice/user-1000.slice/user@1000.service/app.slice/web.service\n"));
    assert_false(is_in_unit("web", "0::/user.slice/user-1001.slice/user@1001.service/app.slice/web.service\n"));
    assert_false(is_in_unit("web", "0::/system.slice/docker-1.scope/system.slice/web.service\n"));
    assert_false(is_in_unit("web", "0::/system.slice/web.service2\n"));
    assert_false(is_in_unit("web", "0::/system.slice/web.socket\n"));
}

TEST(a_name_is_the_files_or_the_kernels_but_not_one_that_was_cut)
{
    PG_AUTO_FREE char *path = pg_real_path("/proc/self/exe");
    assert_true(is_named(path, "renamed"));
    assert_true(is_named(strrchr(path, '/') + 1, "renamed"));
    assert_true(is_named("link", "link"));
    assert_false(is_named("link", "linker"));
    assert_false(is_named("linker", "link"));
    assert_false(is_named("/no/such/link", "link"));
    assert_false(is_named("a-very-long-name-one", "a-very-long-nam"));
}

TEST_MAIN(cmocka_unit_test(a_cgroup_includes_those_below_it_and_no_namesake),
          cmocka_unit_test(a_directory_names_a_cgroup_of_its_own_hierarchy),
          cmocka_unit_test(a_unit_is_the_systems_or_the_users_own),
          cmocka_unit_test(a_name_is_the_files_or_the_kernels_but_not_one_that_was_cut))
