/* Stopping one thread with ptrace for a moment. No signal is sent, and the thread is traced only for that moment.
 *
 * The tracer is the calling thread, which may trace one thread at a time. Linux can only detach from a thread that is
 * stopped, but it lets go of a running or ended one when the tracer ends. So if a stop does not go as planned, the
 * calling thread must end. */
#pragma once

#include "record/software/syscalls.h"

enum pg_stop_result {
    PG_STOP_IN_OWN_CODE,  /* stopped there, or as a system call returns; call pg_stop_end */
    PG_STOP_IN_KERNEL,    /* its system call is to start again, or it was stopping anyway; it has been let go again */
    PG_STOP_CAUSED_EINTR, /* likewise, but its call has failed */
    PG_STOP_GONE,
    PG_STOP_REFUSED,
    PG_STOP_TRACER_MUST_END,
};

/* Waits until the thread has stopped, during which the caller can be cancelled. If there is an `is_safe`, it is asked
 * in the last instant before the thread is disturbed, and the thread is left alone if it returns false. */
enum pg_stop_result pg_stop_begin(struct pg_stop *stop, pid_t tid, bool (*is_safe)(void *context), void *context);

/* Lets the thread run on. False if the calling thread must end. */
bool pg_stop_end(const struct pg_stop *stop);
