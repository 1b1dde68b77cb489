/* Whether a seccomp filter lets the agent work. A filter may kill the process for a system call that it does not
 * expect, so the agent judges a filter before the program installs it. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The agent's system calls fall into two groups, so that a filter which only forbids files costs no samples. */
enum pg_agent_work { PG_WORK_SAMPLING, PG_WORK_FOLLOWING_EXEC };

struct pg_agent_call {
    enum pg_agent_work work;
    int number;
    unsigned known; /* a bit for each argument that always has the value below */
    uint64_t arguments[6];
};

/* Every system call that the agent makes in a process. */
extern const struct pg_agent_call pg_agent_calls[];
extern const size_t pg_agent_call_count;

/* Whether the filter allows the call whatever its unknown arguments are. False too if the filter is not valid, or has
 * too many paths to follow. */
bool pg_filter_allows_call(const struct sock_fprog *filter, const struct pg_agent_call *call);

bool pg_filter_allows(const struct sock_fprog *filter, enum pg_agent_work work);
