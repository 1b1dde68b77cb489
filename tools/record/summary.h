/* What `profgen record` says before and after a recording. */
#pragma once

#include "record/record.h"

/* If the software sampler is in use, says why, and which of its two mechanisms. Warns of an option that only
 * the other sampler has. */
void say_opening(const struct pg_recorder *recorder, const struct pg_record_options *options);

/* Says how many samples were written and what they cost, and warns of what was missed. With `judge_count` it also
 * warns if they are few, which is for when no better verdict follows. It always warns if there are none. */
void say_summary(const struct pg_record_stats *stats, const struct pg_record_options *options, bool judge_count);
