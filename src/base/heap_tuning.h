/* Tuning malloc for a short run that touches much memory. This changes the whole process, so it is for a command, and
 * not for a library. */
#pragma once

#include <stddef.h>

/* Call it first thing in main. */
void pg_tune_heap(void);

/* For one of so many threads, before it works. It does nothing unless the heap has been tuned. */
void pg_tune_heap_of_thread(size_t threads);
