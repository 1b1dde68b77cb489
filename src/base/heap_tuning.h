/* Tuning malloc for a short run that touches much memory. This changes the whole process, so it is for a command, and
 * not for a library. */
#pragma once

/* Call it first thing in main. */
void pg_tune_heap(void);

/* For a thread that is about to work. It does nothing unless the heap has been tuned. */
void pg_tune_heap_of_thread(void);
