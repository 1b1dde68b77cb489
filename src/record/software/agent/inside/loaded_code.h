/* Code that makes system calls by its own instructions goes past the wrappers of sandbox.c. It could install a seccomp
 * filter that kills the process at the next tick. So the agent reads each program and library before any of its code
 * runs, and stays out or stands down if it finds a call that it would have to know of. */
#pragma once

#include <stdbool.h>

/* Whether code that was loaded since the last time may make such a call. */
bool pg_loaded_code_bypasses_agent(void);
