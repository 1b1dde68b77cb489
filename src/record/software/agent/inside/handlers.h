/* The handler of the agent's signal, and how it keeps out of the way of the program's handlers.
 *
 * A tick runs on a signal stack of the agent's, because the thread may be on a coroutine's stack with no room to spare.
 * It blocks no ordinary signal, because the kernel would hand a blocked one to another thread and interrupt that
 * thread's system call. So a signal of the program's can arrive during a tick. Its handler must not run there: a
 * garbage collector would scan the wrong stack, and a profiler would see the wrong registers.
 *
 * The agent therefore puts a shim in front of each of the program's handlers. During a tick, the shim sends the signal
 * to its own thread again, to arrive when the tick is over. It does the same if the handler should have run on the
 * program's own signal stack, after giving that stack to the kernel. */
#pragma once

#include <stdbool.h>

/* Makes the agent the handler of its signal, unless it is already. glibc takes the signal when it starts its first
 * thread, and the agent then passes glibc's own signals on. */
bool pg_handlers_take_signal(void);
