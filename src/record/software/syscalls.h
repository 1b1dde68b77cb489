/* Undoes what stopping a thread does to its system call.
 *
 * The kernel restarts most calls by itself. A few fail with EINTR instead, and a transfer that has begun returns
 * the part that is done. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

/* Whether the thread was stopped in a call that has not ended yet. Makes it restart unless a handler runs first. */
bool pg_syscall_is_unfinished(pid_t tid, struct user_regs_struct *registers);

bool pg_syscall_is_under_way(const struct user_regs_struct *registers);

/* A transfer that the thread completes under our control, in further calls. */
struct pg_transfer {
    struct user_regs_struct saved; /* rax is the count so far */
    bool in_call;
};

/* If the thread's call was cut short, resumes the thread with the rest of it and returns true. */
bool pg_transfer_start(struct pg_transfer *transfer, pid_t tid, const struct user_regs_struct *registers);

/* Takes the next stop. Returns true if it resumed the thread, and otherwise leaves it stopped as after its own
 * call, with the whole count as the result. */
bool pg_transfer_continue(struct pg_transfer *transfer, pid_t tid, int status, bool give_up);

/* The signal that the thread was about to get at this stop, or 0. */
int pg_stop_signal(int status);
