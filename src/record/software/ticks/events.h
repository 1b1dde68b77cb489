/* The perf events behind the kernel's ticks.
 *
 * An event that new threads and processes inherit must be bound to one CPU. So each thread that exists at the
 * start gets two events for each CPU that it may use, and every new thread pays for copies of them. One is a clock,
 * which ticks only in user mode and also reports mappings, execs and forks. The other reports context switches. Each
 * CPU has a ring for its clocks and another for the switches.
 *
 * A new thread's clock starts with a whole period, so a thread that ends sooner gets no tick. The clock therefore runs
 * faster than the pace needs, and only every third of its ticks on a CPU wakes a worker, whichever threads they belong
 * to. While many threads end early, new threads get a still faster clock. */
#pragma once

#include "record/software/mechanism.h"
#include "record/software/ticks/switches.h"

enum { PG_TICK_STACK_BYTES = 256, PG_TICKS_PER_WAKEUP = 3 };

typedef PG_VEC(int) pg_descriptors;

/* Start from a zeroed one. The two lists of rings are in the order of `cpus`. */
struct pg_tick_events {
    pg_u32s cpus;
    PG_VEC(struct pg_ring) tick_rings;
    pg_switch_rings switch_rings;
    pg_descriptors ring_owners; /* two for each CPU; they belong to this process, so they outlive any thread */
    pg_descriptors clocks, switches, anchors; /* of the program's threads */
    atomic_uint_least64_t period;             /* see pg_tick_events_set_period */
    uint64_t refusing_threads;
    bool start_on_exec;

    /* While the clocks stand by, a further event reports the mappings and counts the CPU time. */
    bool stands_by;
    pg_descriptors trackers;
};

/* Opens them disabled, and adds a source for each CPU. The first line of an error says what was refused, and the
 * second what would allow it. Call pg_tick_events_close even then. */
struct pg_error *pg_tick_events_open(struct pg_tick_events *events, const struct pg_mechanism_setting *setting,
                                     pg_tick_sources *sources);
void pg_tick_events_enable(const struct pg_tick_events *events, bool enabled);
void pg_tick_events_enable_trackers(const struct pg_tick_events *events, bool enabled);

/* Sets the period of the clocks of the threads that existed at the start, and of all threads that are made from now on.
 */
void pg_tick_events_set_period(struct pg_tick_events *events, uint64_t period);

/* How many events a new thread inherits. */
static inline size_t pg_tick_events_per_thread(const struct pg_tick_events *events)
{
    return events->cpus.count * (events->stands_by ? 3 : 2);
}

/* The nanoseconds that the threads have run for while the events were enabled, in user mode and in the kernel. */
uint64_t pg_tick_events_cpu_time(const struct pg_tick_events *events);

void pg_tick_events_close(struct pg_tick_events *events);

/* A tick: where a thread was, with its registers and the top of its stack. */
struct pg_tick {
    struct pg_record_source source;
    uint64_t period;    /* of its clock */
    bool has_registers; /* false for a 32-bit thread */
    uint64_t registers[PG_MAX_HOST_REGISTERS];
    size_t stack_size;
    char stack[PG_TICK_STACK_BYTES];
};

/* Reads a clock's PERF_RECORD_SAMPLE. */
void pg_tick_parse(const struct pg_tick_events *events, struct pg_str record, struct pg_tick *ret);
