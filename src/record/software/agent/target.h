/* Whether the agent can go into a program that is about to be run. The recorder asks this for the command, and the
 * agent for every exec. It allocates nothing and needs little stack, so it is safe after vfork and in a signal handler.
 */
#pragma once

#include <stdbool.h>

#include "record/software/agent/channel.h"
#include "record/software/agent/setting.h"

/* The name of the ELF note in a static program that holds the agent. The note's type is PG_AGENT_VERSION. */
#define PG_AGENT_NOTE "profgen"

/* For a script, the answer is that for its interpreter. `directory` is as for openat. An empty path stands for the file
 * that `directory` itself refers to. */
enum pg_absence pg_target_inspect(const struct pg_agent_library *library, int directory, const char *path);

/* Counts a process that goes unsampled under the last part of `path`, and wakes the recorder. */
void pg_absence_note(struct pg_channel *channel, enum pg_absence reason, const char *path);
