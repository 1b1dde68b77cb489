/* The perf events behind the kernel's ticks.
 *
 * An event that new threads and processes inherit must be bound to one CPU. So each thread that exists at the
 * start gets three events for each CPU: the usual clock, which ticks only in user mode and also reports mappings,
 * execs and forks; the fine clock (see clock_choice.h); and one that reports context switches. On each CPU, the
 * clocks share one ring and the switches another. */
#pragma once

#include "record/software/mechanism.h"
#include "record/software/ticks/switches.h"

enum { PG_TICK_STACK_BYTES = 256 };

typedef PG_VEC(int) pg_descriptors;

/* Start from a zeroed one. The two lists of rings are in the order of the setting's CPUs. */
struct pg_tick_events {
    PG_VEC(struct pg_ring) tick_rings;
    pg_switch_rings switch_rings;
    pg_descriptors ring_owners; /* two for each CPU; they belong to this process, so they outlive any thread */
    pg_descriptors clocks, fine_clocks, switches; /* of the program's threads */
    uint64_t fine_period;                         /* 0 if the usual clock is fast enough by itself */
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
void pg_tick_events_enable_fine_clocks(const struct pg_tick_events *events, bool enabled);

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
void pg_tick_parse(struct pg_str record, struct pg_tick *ret);
