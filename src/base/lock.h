/* Holding a mutex to the end of a scope. It is released too if running out of memory unwinds the stack. */
#pragma once

#include <pthread.h>

#include "base/memory.h"

static inline void pg_unlock_at_scope_end(pthread_mutex_t **lock)
{
    pthread_mutex_unlock(*lock);
}

#define PG_HOLD_LOCK(lock)                                                                                             \
    PG_CLEANUP(pg_unlock_at_scope_end) __attribute__((unused)) pthread_mutex_t *pg_held =                              \
        (pthread_mutex_lock(lock), (lock))
