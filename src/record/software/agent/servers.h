/* The recorder's threads that emulate from the registers which agents offer. The offering thread waits meanwhile, so
 * its registers and its memory are of one moment however late a server gets to run. */
#pragma once

#include "record/software/agent/channel.h"
#include "record/software/mechanism.h"

struct pg_servers;

/* All three are borrowed, and `ticks` may be NULL. If there are ticks, they are woken at the first note of an absence,
 * the kernel reports the mappings, and a thread is served only if pg_channel_covers says so. */
struct pg_servers *pg_servers_start(struct pg_channel *channel, const struct pg_mechanism_setting *setting,
                                    struct pg_mechanism *ticks);

/* Ends the threads and frees them. Returns how many ticks they counted in the pace, and adds any failure to `warnings`,
 * which may be NULL. Accepts NULL. */
uint64_t pg_servers_stop(struct pg_servers *servers, pg_warnings *warnings);

/* Whether the thread has an agent's timer now. */
bool pg_channel_covers(const struct pg_channel *channel, pid_t tid);
