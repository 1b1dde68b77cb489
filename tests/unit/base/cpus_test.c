#include "base/cpus.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "test.h"

struct cgroup_file {
    const char *path, *text;
};

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void write_below(const char *root, struct cgroup_file file)
{
    PG_AUTO_FREE char *path = pg_format("%s/%s", root, file.path);
    for (char *slash = path + strlen(root) + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
    FILE *out = fopen(path, "w");
    if (!out)
        abort();
    fputs(file.text, out);
    fclose(out);
}

TEST(the_least_quota_along_the_path_counts)
{
    static const struct {
        unsigned cpus;
        const char *membership;
        struct cgroup_file files[4];
    } cases[] = {
        {UINT_MAX, "", {{0}}},
        {UINT_MAX, "0::/a\n", {{"a/cpu.max", "max 100000\n"}}},
        {UINT_MAX, "0::/a\n", {{"a/cpu.max", "100 0\n"}, {"b/cpu.max", "1 1\n"}}},
        {4, "0::/a/b\n", {{"a/b/cpu.max", "400000 100000\n"}, {"a/cpu.max", "800000 100000\n"}}},
        {3, "0::/a/b:c\n", {{"a/b:c/cpu.max", "max 100000\n"}, {"a/cpu.max", "250000 100000\n"}}},
        {1, "0::/\n", {{"cpu.max", "5000 100000\n"}}},
        {UINT_MAX, "1:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}},
        {2, /* a container, which sees its own group as the root */
         "5:cpuset:/x\n4:cpu,cpuacct:/docker/1234\n0::/\n",
         {{"cpu,cpuacct/cpu.cfs_quota_us", "100000\n"},
          {"cpu,cpuacct/cpu.cfs_period_us", "50000\n"},
          {"cpuset/cpu.cfs_quota_us", "1\n"},
          {"cpuset/cpu.cfs_period_us", "1\n"}}},
    };
    for (size_t i = 0; i < PG_LENGTH(cases); i++) {
        char root[] = "/tmp/profgen-cgroups-XXXXXX";
        assert_non_null(mkdtemp(root));
        write_below(root, (struct cgroup_file){"self", cases[i].membership});
        for (size_t at = 0; at < PG_LENGTH(cases[i].files) && cases[i].files[at].path; at++)
            write_below(root, cases[i].files[at]);
        PG_AUTO_FREE char *membership = pg_format("%s/self", root);
        unsigned cpus = pg_cgroup_cpu_limit(membership, root);
        nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
        assert_int_equal(cpus, cases[i].cpus);
    }
}

TEST(threads_grow_with_the_root_of_the_input)
{
    assert_int_equal(pg_threads_worth_starting(0), 1);
    assert_int_equal(pg_threads_worth_starting(1 << 20), 2);
    assert_int_equal(pg_threads_worth_starting(400 << 20), 21);
    assert_int_equal(pg_threads_worth_starting(UINT64_C(10) << 30), 102);
}

TEST_MAIN(cmocka_unit_test(the_least_quota_along_the_path_counts),
          cmocka_unit_test(threads_grow_with_the_root_of_the_input))
