#include "record/software/ticks/cpus.h"

#include <sched.h>

enum { MAX_CPUS = 8192 }; /* the most that Linux can be built for */

typedef cpu_set_t cpu_mask[MAX_CPUS / CPU_SETSIZE];

/* The kernel narrows any affinity to the cpuset. */
static void get_own_cpuset(cpu_set_t *ret)
{
    cpu_mask before;
    memset(ret, 0xff, sizeof(cpu_mask));
    if (sched_getaffinity(0, sizeof before, before) != 0 || sched_setaffinity(0, sizeof(cpu_mask), ret) != 0)
        return;
    sched_getaffinity(0, sizeof(cpu_mask), ret);
    sched_setaffinity(0, sizeof before, before);
}

static void get_affinities(const struct pg_workload *workload, cpu_set_t *ret)
{
    PG_AUTO_FREE pg_u32s threads = {0};
    pg_workload_threads(workload, &threads);
    cpu_mask affinity;
    PG_EACH (tid, &threads)
        if (sched_getaffinity((pid_t)*tid, sizeof affinity, affinity) == 0)
            CPU_OR_S(sizeof affinity, ret, ret, affinity);
}

void pg_usable_cpus(const struct pg_workload *workload, const pg_u32s *online, pg_u32s *ret)
{
    cpu_mask usable = {0};
    if (workload->is_command)
        get_own_cpuset(usable);
    else
        get_affinities(workload, usable);
    bool is_known = CPU_COUNT_S(sizeof usable, usable);
    PG_EACH (cpu, online)
        if (!is_known || CPU_ISSET_S(*cpu, sizeof usable, usable))
            pg_vec_push(ret, *cpu);
}
