/* Attaching to a thread, and asking it to stop. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Attaching waits for an exec in the thread's process, and an exec waits for us to collect the traced threads that it
 * kills. So while other threads are attached, pass `impatient`, which gives up after a moment. Sets errno if false. */
bool pg_seize(pid_t tid, bool impatient);
