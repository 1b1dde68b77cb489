/* The state of the agent in one process.
 *
 * The files of this directory run inside the recorded program, and share no code with profgen beyond the directory
 * above. They make their system calls directly, so they never change errno, and filter.c lists every one of those
 * calls. Each must lie between pg_work_begin and pg_work_end, so that the agent can stop making any before a seccomp
 * filter forbids them. */
#pragma once

#include <sys/types.h>

#include "record/software/agent/channel.h"
#include "record/software/agent/host.h"
#include "record/software/agent/setting.h"

/* An odd size, by which a signal handler knows the agent's stack. Only the pages in use take memory. */
enum { PG_AGENT_STACK_SIZE = 448 * 1024 - 48 };

/* The kernel's ids for the calling thread's CPU time: as jiffies have counted it, its user part, and the exact one. */
enum { PG_JIFFY_CLOCK = -4, PG_JIFFY_USER_CLOCK = -3, PG_EXACT_CLOCK = -2 };

/* How the time that jiffies have counted for a thread compares with its exact CPU time; see jiffies.h. */
struct pg_jiffy_scale {
    uint64_t ticks;
    uint64_t counted, exact; /* the two clocks at the latest reading */
    uint64_t factor;         /* in 256ths; 0 before there is one */
};

/* It lies just above its signal stack. When its thread ends, it is kept for the next one. */
struct pg_agent_thread {
    struct pg_agent_thread *next;
    atomic_bool is_used;
    atomic_int timer; /* the kernel's id plus 1, or 0 */
    struct pg_agent_presence presence;
    pid_t tid;
    struct pg_jiffy_scale scale;

    /* The signal stack that the program has asked for. While `hides_stack` is set, the kernel has the agent's. */
    stack_t program_stack;
    bool hides_stack;

    /* What the new thread is to run. */
    void (*routine)(void);
    void *argument;

    struct pg_agent_request request;
};

struct pg_agent_process {
    struct pg_channel *channel;
    struct pg_agent_setting setting;
    pid_t pid;
    char name[PG_CHANNEL_NAME_SIZE];

    atomic_bool is_active;        /* false before the start, and after standing down */
    atomic_bool has_stray_timers; /* a child of vfork stood down, and could not stop the timers of its parent */
    atomic_bool follows_execs;    /* a filter can forbid that alone */
    atomic_uint known_filters;    /* the setting's, and those that the agent has judged since */
    atomic_uint working;          /* the threads between pg_work_begin and pg_work_end */
    atomic_uint noted;            /* a bit for each reason that the process has reported */
    struct pg_agent_thread *_Atomic threads;
};

extern struct pg_agent_process pg_self;

/* False if the agent may make no system calls. */
bool pg_work_begin(void);
void pg_work_end(void);

/* Whether the recorder still wants samples, now or later. */
bool pg_recorder_is_alive(void);

/* False in a child of vfork or of a bare clone, whose memory describes its parent. */
bool pg_is_own_process(void);

/* Tells the recorder, once for each reason, that the process or one of its threads goes unsampled. */
void pg_note_own_absence(enum pg_absence reason);

void pg_thread_stop_timer(struct pg_agent_thread *thread);

static inline stack_t pg_thread_own_stack(struct pg_agent_thread *thread)
{
    return (stack_t){.ss_sp = (char *)thread - PG_AGENT_STACK_SIZE, .ss_size = PG_AGENT_STACK_SIZE};
}

static inline bool pg_stack_contains(const stack_t *stack, uintptr_t address)
{
    return !(stack->ss_flags & SS_DISABLE) && address - (uintptr_t)stack->ss_sp <= stack->ss_size;
}

static inline uint64_t pg_signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

/* From a thread's `status` file in /proc. */
struct pg_task_facts {
    uint64_t tracer, filters, pending_signals, blocked_signals;
};

/* All zero if the file cannot be read. A `tid` of 0 stands for the calling thread. */
struct pg_task_facts pg_task_facts_read(pid_t tid);
