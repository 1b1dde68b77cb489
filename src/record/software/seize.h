/* Attaching to a thread, and asking it to stop. */
#pragma once

#include <sys/types.h>

/* Attaching waits for an exec in the thread's process, and an exec waits for us to collect the traced threads that it
 * kills. So this gives up after a moment.
 *
 * Returns the id under which the thread will stop: `pid` if it has just called exec. Otherwise 0, with errno set. */
pid_t pg_seize(pid_t pid, pid_t tid);
