/* What the hardware sampler must know about the CPU that it runs on. Each host architecture implements this in
 * a directory of its name, and meson.build picks that directory. */
#pragma once

#include "base/str.h"
#include "base/vec.h"
#include "record/hardware/pfm.h"

/* The event that counts taken branches on one kind of core. */
struct pg_branch_event {
    /* The kernel's name for that kind, in /sys/bus/event_source/devices, which also gives the code's type. NULL stands
     * for all the cores that no later event of the list claims. */
    const char *pmu;
    struct pg_event_code code;
};

typedef PG_VEC(struct pg_branch_event) pg_branch_events;

/* Appends an event for each kind of core that has one, given the text of /proc/cpuinfo. If none is known, the error
 * names the CPU. It never guesses from a related model, where the same code may count something else. */
struct pg_error *pg_host_branch_events(struct pg_str cpuinfo, pg_branch_events *ret);
