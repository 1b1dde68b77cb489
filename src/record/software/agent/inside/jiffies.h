/* Turns the time that jiffies have counted for a thread into its exact CPU time.
 *
 * On an overloaded machine, a thread often gets the CPU just after a jiffy and loses it, or ends, before the next. Its
 * ticks then stand for more time than the jiffies say. The factor comes from earlier ticks, so it does not favour the
 * code of the present one. A young thread has none yet, and must also stand for the threads that met no jiffy at all.
 * So it takes the factor that the youth of all threads of its program has shown so far. */
#pragma once

#include "record/software/agent/inside/process.h"

/* Only the thread itself may call these. */
void pg_jiffies_begin(struct pg_jiffy_scale *scale);
uint64_t pg_jiffies_to_exact_time(struct pg_jiffy_scale *scale, uint64_t elapsed);
void pg_jiffies_end(struct pg_jiffy_scale *scale);
