/* Says why a software recording has fewer samples than the program's user time should have given. */
#pragma once

#include "record/software/agent/agent.h"

/* Adds a warning for each cause that cost a noticeable share of the samples. `user_time` is in nanoseconds. */
void pg_shortfall_explain(const struct pg_pace *pace, uint64_t user_time, struct pg_agent_account by_agent,
                          pg_warnings *warnings);
