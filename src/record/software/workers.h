/* The threads that take samples. Each is bound to one CPU and sleeps until a tick comes there. Waking up, it
 * takes the CPU from the thread that was running, which so stands still without being signalled or traced.
 *
 * The scheduler shares a CPU fairly, so among hundreds of busy threads one worker would get too little of it, and
 * would not be let in at once. A CPU therefore has several, of which the next steps in when one is still waiting
 * for its turn. Helpers are started when even those miss ticks, and end again when they find no work. */
#pragma once

#include "record/software/bursts.h"

struct pg_workers;

/* A CPU, and an edge-triggered descriptor that becomes readable when a tick comes there. */
struct pg_tick_source {
    uint32_t cpu;
    int descriptor;
};

typedef PG_VEC(struct pg_tick_source) pg_tick_sources;

/* The part of a worker that its task may use. */
struct pg_worker {
    size_t source;            /* an index into the tick sources */
    struct pg_bursts *bursts; /* see pg_worker_borrow_bursts */
    pg_buffer scratch;
    uint64_t cpu_time; /* for pg_worker_spent */
};

/* Called by a worker each time that its descriptor has become readable. An error ends the worker. */
typedef struct pg_error *pg_worker_task(void *context, struct pg_worker *worker);

/* Makes no thread yet. The sources are borrowed. Destroy *ret even if this fails. */
struct pg_error *pg_workers_create(const pg_tick_sources *sources, bool stacks, pg_worker_task *task, void *context,
                                   struct pg_workers **ret);

/* Stops the workers first. Accepts NULL. */
void pg_workers_destroy(struct pg_workers *workers);

/* Starts the workers that are missing, and clears away ended ones and surplus emulators. Call it now and then. */
void pg_workers_run(struct pg_workers *workers);

/* Waits a short while for the workers that are still starting. */
void pg_workers_wait_until_ready(const struct pg_workers *workers);

/* Ends all workers. */
void pg_workers_stop(struct pg_workers *workers);

/* The first reason why a worker could not start or go on, or NULL. The caller takes it. */
struct pg_error *pg_workers_take_error(struct pg_workers *workers);

/* Lends the worker its bursts until the task returns. This is slow if they have to be made. */
struct pg_error *pg_worker_borrow_bursts(struct pg_worker *worker);

/* For a task that has missed ticks: starts workers until this many listen on its CPU. */
void pg_worker_call_help(struct pg_worker *worker, unsigned listeners);

/* The worker's CPU time since the last call, in nanoseconds. */
uint64_t pg_worker_spent(struct pg_worker *worker);
