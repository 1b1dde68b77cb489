/* Tells the user which processes the agent did not sample, and why. */
#pragma once

#include "base/warnings.h"
#include "record/software/agent/channel.h"

/* Adds one warning if there are any. `remedy` is what would allow the kernel's ticks. */
void pg_absences_report(const struct pg_channel *channel, const char *remedy, pg_warnings *warnings);
