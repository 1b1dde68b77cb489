/* Running work on several threads. Each task runs under a pg_guard. */
#pragma once

#include <pthread.h>

#include "base/memory.h"
#include "base/thread_pool.h"

/* Prevents false sharing in an array of per-worker structs. Make it the first member of the struct. */
#define PG_OWN_CACHE_LINES char padding[128]

/* The number of CPUs that this process can use, up to PG_MAX_THREADS. A cgroup's quota counts. */
unsigned pg_cpu_count(void);

typedef struct pg_error *pg_indexed_task(void *context, size_t index);

/* Runs the task for each index below `count`, starting them in order, on up to `threads` threads of which the caller
 * is one. After an error no more are started, and the error of the lowest index is returned. */
struct pg_error *pg_parallel(unsigned threads, size_t count, pg_indexed_task *task, void *context);

/* Handles the items from `first` up to `end`. No two tasks run at once with the same `worker`, which is below the
 * number of threads, so it can index scratch space or partial results that each thread keeps. */
typedef struct pg_error *pg_slice_task(void *context, unsigned worker, size_t first, size_t end);

/* Like pg_parallel, for `count` items in slices of `slice_size`. The slices are the same at any number of threads (a
 * slice's number is first / slice_size), but which worker gets a slice differs from run to run. */
struct pg_error *pg_parallel_slices(unsigned threads, size_t count, size_t slice_size, pg_slice_task *task,
                                    void *context);

/* pg_parallel_slices for a task that cannot fail. If memory runs out in a task, the caller unwinds to its pg_guard. */
typedef void pg_slice_action(void *context, unsigned worker, size_t first, size_t end);
void pg_for_slices(unsigned threads, size_t count, size_t slice_size, pg_slice_action *action, void *context);
