/* The memory that the recorder shares with the agents in all recorded processes.
 *
 * It is a System V segment, so it needs no descriptor and no path, survives a change of mount namespace, and vanishes
 * with its last user. Any recorded process can write to it, so the recorder trusts nothing that it reads here. It holds
 * no registers, only their addresses, so that one process cannot read those of another. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "record/software/thread_state.h"

enum {
    /* Raise this with any change to this file or to setting.h. A static program may hold the agent of another release.
     */
    PG_AGENT_VERSION = 2,

    /* glibc keeps this signal for setuid among threads, and lets no program block it, handle it or wait for it. */
    PG_AGENT_SIGNAL = 33,

    PG_CHANNEL_SLOTS = 256,
    PG_CHANNEL_THREADS = 16384,
    PG_CHANNEL_BUILDS = 4096,
    PG_CHANNEL_PROGRAMS = 509,
    PG_CHANNEL_NOTES = 64,
    PG_CHANNEL_NAME_SIZE = 32,
};

/* Why the agent is not in a process, or has stood down there. */
enum pg_absence {
    PG_ABSENCE_NONE,
    PG_ABSENCE_NO_PROGRAM, /* the file cannot be run, or only by binfmt_misc; this is not reported */
    PG_ABSENCE_STATIC,
    PG_ABSENCE_OTHER_VERSION,
    PG_ABSENCE_OTHER_LIBC,
    PG_ABSENCE_PRIVILEGED,
    PG_ABSENCE_SANITIZER,
    PG_ABSENCE_GO,
    PG_ABSENCE_SECCOMP,
    PG_ABSENCE_OWN_CALLS,
    PG_ABSENCE_TRACED,
    PG_ABSENCE_SIGNAL,
    PG_ABSENCE_SIGNAL_STACK,
    PG_ABSENCE_ISOLATED,
    PG_ABSENCE_UNREADABLE,
    PG_ABSENCE_ENVIRONMENT,
    PG_ABSENCE_RESOURCES,
    PG_ABSENCES
};

/* The processes of one name that went unsampled for one reason. */
struct pg_absence_note {
    atomic_uint reason; /* written last */
    atomic_uint count;
    char name[PG_CHANNEL_NAME_SIZE];
};

/* In the thread's own memory. It proves that the agent samples this thread now, since it does not survive an exec. */
struct pg_agent_presence {
    uint64_t cookie;
    int32_t tid; /* 0 once the thread's timer is gone */
};

/* In the thread's own memory, while the thread waits at a tick. */
struct pg_agent_request {
    uint64_t cookie, ticket;
    struct pg_thread_state state;
};

/* A slot's word is 0 while it is free, and otherwise a ticket plus one of these. Tickets are multiples of
 * PG_SLOT_PHASES. The thread waits on the word. Whoever sets it back to 0 first decides: the recorder that the tick is
 * served, or the thread that it gives up. */
enum { PG_SLOT_FILLING = 1, PG_SLOT_READY, PG_SLOT_TAKEN, PG_SLOT_PHASES };

struct pg_channel_slot {
    atomic_uint word;
    atomic_uint dismissed; /* the ticket of a thread whose memory the recorder cannot read */
    int32_t pid, tid;      /* in the thread's own pid namespace */
    uint64_t request;      /* an address in the thread's process */
    uint64_t time;         /* the user time that the tick stands for, in nanoseconds */
};

/* The CPU time of one program's threads up to their first few ticks, in nanoseconds; see inside/jiffies.h. */
struct pg_young_times {
    atomic_uint_least64_t exact, counted;
};

enum pg_channel_state { PG_CHANNEL_PAUSED, PG_CHANNEL_SAMPLING, PG_CHANNEL_ENDED };

struct pg_channel {
    uint64_t cookie;

    /* The recorder holds this robust mutex, so the kernel marks its first word if the recorder is killed. */
    pthread_mutex_t life;
    atomic_uint state;
    atomic_uint heartbeat;  /* the recorder raises it whenever it runs */
    atomic_uint stalled_at; /* the heartbeat at which a thread gave up waiting; no other waits until it changes */

    /* All threads add their user time to one sum, and a tick is due whenever that passes a multiple of the period. So a
     * process that lives for less than a period has the chance of a tick that its time deserves. */
    atomic_uint_least64_t period, user_time;
    atomic_uint_least64_t signals, missed_ticks;

    struct pg_young_times young_times[PG_CHANNEL_PROGRAMS]; /* by a hash of the name */

    atomic_uint next_ticket;
    atomic_uint doorbell; /* a futex, raised when a slot becomes ready, and for each note */
    struct pg_channel_slot slots[PG_CHANNEL_SLOTS];

    atomic_uint note_count; /* goes on counting when the notes are full */
    struct pg_absence_note notes[PG_CHANNEL_NOTES];

    /* The build ids of files whose code was read and does not go past the agent; see inside/loaded_code.h. */
    atomic_uint_least64_t harmless_builds[PG_CHANNEL_BUILDS];

    /* By thread id modulo the size: the address of the thread's presence. */
    atomic_uint_least64_t presences[PG_CHANNEL_THREADS];
};
