/* Which event the hardware sampler opens on which CPU, and how often it takes a sample. */
#pragma once

#include <linux/perf_event.h>

#include "base/str.h"
#include "record/hardware/pfm.h"
#include "record/options.h"

struct pg_cpu_event {
    uint32_t cpu;
    struct pg_event_code code;
};

typedef PG_VEC(struct pg_cpu_event) pg_cpu_events;

/* Appends an entry for each CPU that is online. `name` is a name that libpfm4 knows, a raw code such as r20c4,
 * or NULL for the taken branches of each CPU. */
struct pg_error *pg_events_choose(const char *name, pg_cpu_events *ret);

/* Sets all of perf_event_open's attributes but the event's code and its precision. Without a frequency in the options,
 * the period is fixed, so that every sample stands for as many branches as any other. */
struct pg_error *pg_event_attr(const struct pg_record_options *options, struct perf_event_attr *ret);

/* The fixed period that gives a typical program about this many samples a second. */
uint64_t pg_event_period_for(uint64_t frequency);
