/* What `profgen record` says before and after a recording. */
#pragma once

#include "record/record.h"

/* Says which sampler is in use, where the user did not choose it. */
void say_opening(const struct pg_recorder *recorder);

/* Says how many samples went to `output` and what they cost, and warns of what was missed. */
void say_summary(const struct pg_record_stats *stats, const char *output);
