/* The warnings for a recording that was cut, damaged, incomplete or unfairly sampled, but whose samples can be used. */
#pragma once

#include "base/warnings.h"
#include "perf/samples.h"

/* `name` names the recording. */
void pg_warn_of_damage(const struct pg_recording_stats *stats, const char *name, pg_warnings *warnings);
