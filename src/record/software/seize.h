/* Attaching to a thread, and asking it to stop. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Attaching waits for an exec in the thread's process, and an exec waits for us to collect the traced threads that it
 * kills. So this gives up after a moment. Sets errno if it returns false. */
bool pg_seize(pid_t tid);
