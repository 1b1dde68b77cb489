/* Whether the system lets us read a process's memory, which takes the same right as tracing it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* Does not disturb the process. The error names the setting that forbids it. */
struct pg_error *pg_tracing_check(pid_t pid, bool is_child);
