/* The signals of a process that samples. They arrive through a descriptor, so that none can end the process before it
 * has written its files, and they go on to the command if one is running. */
#pragma once

#include "record/sampler.h"

struct pg_relay {
    struct pg_saved_signals saved;
    int fd;              /* delivers struct signalfd_siginfo, and does not block */
    bool is_interrupted; /* a signal that would have ended this process came while no command was running */
    bool has_sigterm;    /* SIGTERM has come, whether or not it went on to a command */
};

/* Call it while the process has no other thread. Call pg_relay_end even if this fails. */
struct pg_error *pg_relay_begin(struct pg_relay *relay);

/* Lets signals act as before, and drops the unread ones. It may be called twice. */
void pg_relay_end(struct pg_relay *relay);

/* Sleeps until `time` of pg_now, until a signal arrives, or until the sampler has work. The sampler may be NULL. */
void pg_relay_sleep(struct pg_relay *relay, const struct pg_command *command, struct pg_sampler *sampler,
                    uint64_t time);
