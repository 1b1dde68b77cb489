/* The taken-branch event of Arm's CPUs.
 *
 * The architecture defines the numbers of its common events, so no table of models is needed. PC_WRITE_RETIRED counts
 * the branches that are taken, where BR_RETIRED, which perf calls "branches", counts the others too. The kernel accepts
 * any number, and a core that lacks the event never counts it. So this goes by the events that each kind of core lists.
 * Whether a core has the branch record buffer (BRBE) shows when the event is opened. */
#include "record/hardware/host.h"

#include <glob.h>
#include <linux/perf_event.h>

enum { PC_WRITE_RETIRED = 0x0c, BR_RETIRED = 0x21 };

static bool any_core_lists(const char *event)
{
    PG_AUTO_FREE char *pattern = pg_format("/sys/bus/event_source/devices/armv[89]*/events/%s", event);
    glob_t found;
    bool any = glob(pattern, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return any;
}

struct pg_error *pg_host_branch_events(struct pg_str cpuinfo, pg_branch_events *ret)
{
    (void)cpuinfo;
    uint64_t config = any_core_lists("pc_write_retired") ? PC_WRITE_RETIRED : BR_RETIRED;
    pg_vec_push(ret, (struct pg_branch_event){NULL, {.type = PERF_TYPE_RAW, .config = config}});
    return NULL;
}
