#include "base/cpus.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/str.h"

/* A cpu_set_t holds 1,024 CPUs, and the kernel refuses one that is too small for the machine. */
struct affinity {
    cpu_set_t sets[32];
};

static unsigned allowed_cpus(struct affinity *ret)
{
    return sched_getaffinity(0, sizeof *ret, ret->sets) == 0 ? (unsigned)CPU_COUNT_S(sizeof *ret, ret->sets) : 1;
}

/* Fills `text`, which is empty if the file cannot be read. */
static struct pg_str read_small_file(const char *path, char *text, size_t size)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return pg_str_of("");
    size = fread(text, 1, size, file);
    fclose(file);
    return (struct pg_str){text, size};
}

/* Reads up to two numbers from a cgroup's file. Those that it lacks are 0, and so are "max" and -1. */
static void read_numbers(const char *directory, const char *name, uint64_t ret[2])
{
    char path[2 * PATH_MAX], room[64];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    struct pg_str text = read_small_file(path, room, sizeof room);
    ret[0] = ret[1] = 0;
    if (pg_str_eat_decimal(&text, &ret[0]) && pg_str_eat(&text, " "))
        pg_str_eat_decimal(&text, &ret[1]);
}

static unsigned limit_of_group(const char *directory, bool is_version_2)
{
    uint64_t quota[2], period[2];
    read_numbers(directory, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", quota);
    period[0] = quota[1];
    if (quota[0] && !is_version_2)
        read_numbers(directory, "cpu.cfs_period_us", period);
    return quota[0] && period[0] ? (unsigned)PG_MIN((quota[0] - 1) / period[0] + 1, UINT_MAX) : UINT_MAX;
}

/* Each ancestor's limit holds too. In a container the path may lead nowhere, because the container's own group is
 * mounted as the root. */
static unsigned limit_along_path(const char *root, struct pg_str controllers, struct pg_str path)
{
    unsigned limit = UINT_MAX;
    for (pg_str_eat_suffix(&path, "/");; path = pg_str_until(path, pg_str_find_last(path, '/') ?: path.data)) {
        char directory[PATH_MAX];
        snprintf(directory, sizeof directory, "%s/%.*s%.*s", root, PG_STR_ARGS(controllers), PG_STR_ARGS(path));
        unsigned own = limit_of_group(directory, !controllers.size);
        limit = PG_MIN(limit, own);
        if (!path.size)
            return limit;
    }
}

static bool has_cpu_controller(struct pg_str controllers)
{
    while (controllers.size)
        if (pg_str_is(pg_str_cut(&controllers, ","), "cpu"))
            return true;
    return false;
}

/* A line is "NUMBER:CONTROLLERS:PATH". In version 2 it lists no controllers. */
unsigned pg_cgroup_cpu_limit(const char *membership, const char *root)
{
    char room[4 * PATH_MAX];
    unsigned limit = UINT_MAX;
    for (struct pg_str text = read_small_file(membership, room, sizeof room); text.size;) {
        struct pg_str line = pg_str_cut_line(&text);
        pg_str_cut(&line, ":");
        struct pg_str controllers = pg_str_cut(&line, ":");
        if (controllers.size && !has_cpu_controller(controllers))
            continue;
        unsigned own = limit_along_path(root, controllers, line);
        limit = PG_MIN(limit, own);
    }
    return limit;
}

unsigned pg_available_cpus(void)
{
    unsigned allowed = allowed_cpus(&(struct affinity){0});
    unsigned limit = allowed > 1 ? pg_cgroup_cpu_limit("/proc/self/cgroup", "/sys/fs/cgroup") : 1;
    return PG_MIN(allowed, limit);
}

/* One thread converts about a megabyte in a millisecond, and each further thread costs about a millisecond for its
 * start and its caches. With n threads, M megabytes thus take M / n + n milliseconds, which is least at n = sqrt(M). */
uint64_t pg_threads_worth_starting(uint64_t bytes)
{
    return 1 + (uint64_t)sqrt((double)bytes / (1 << 20));
}

void pg_move_to_other_cpu(pthread_t thread)
{
    struct affinity cpus;
    int own = sched_getcpu();
    if (allowed_cpus(&cpus) < 2 || own < 0)
        return;
    CPU_CLR_S((size_t)own, sizeof cpus, cpus.sets);
    pthread_setaffinity_np(thread, sizeof cpus, cpus.sets);
    CPU_SET_S((size_t)own, sizeof cpus, cpus.sets);
    pthread_setaffinity_np(thread, sizeof cpus, cpus.sets);
}
