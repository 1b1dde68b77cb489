/* Sampling with an agent in the program, as the recorder sees it.
 *
 * The agent (inside/) is preloaded into a command and all that it runs, or is linked into a static program. It gives
 * each thread a timer on its own user time. At a tick, the thread's signal handler offers all registers through shared
 * memory (channel.h), and waits while a server (servers.h) emulates from them. This needs no privilege and no perf
 * events, and nothing is traced. Wherever the agent could change what a program does, it stays out or stands down, and
 * leaves a note. */
#pragma once

#include "record/software/mechanism.h"

struct pg_agent;

/* Prepares the workload's command, which must be waiting, to start with the agent. It fails if the agent cannot work on
 * this system, or the command is a static program without it. Destroy *ret even then. */
struct pg_error *pg_agent_create(const struct pg_mechanism_setting *setting, struct pg_agent **ret);

/* Accepts NULL. The agents stop their timers at the next tick. */
void pg_agent_destroy(struct pg_agent *agent);

/* False if the command runs without the agent, because the agent could harm it. */
bool pg_agent_reaches_command(const struct pg_agent *agent);

/* Whether the agent samples this thread now, so that the kernel's ticks must leave it out. Any thread may ask. */
bool pg_agent_covers(const struct pg_agent *agent, pid_t tid);

/* `ticks` is NULL, or has started and stands by. */
void pg_agent_start(struct pg_agent *agent, struct pg_mechanism *ticks);

/* Call it about ten times a second from the start on. It shows the agents that the recorder is running. */
void pg_agent_maintain(struct pg_agent *agent);

/* No thread waits for the recorder from now until the next pg_agent_maintain. */
void pg_agent_pause(struct pg_agent *agent);

/* Warns of the processes that have gone unsampled so far, with those words on how to get the kernel's ticks. */
void pg_agent_warn_of_absences(struct pg_agent *agent, const char *remedy, pg_warnings *warnings);

struct pg_agent_account {
    uint64_t user_time; /* that the timers have counted */
    uint64_t ticks;     /* that were counted in the pace */
    bool is_alone;      /* there were no ticks of the kernel's */
};

/* Ends the sampling. Unless `remedy` is NULL, it warns as pg_agent_warn_of_absences does. */
struct pg_agent_account pg_agent_finish(struct pg_agent *agent, const char *remedy, pg_warnings *warnings);
