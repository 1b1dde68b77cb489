/* Telling as JSON what a conversion did, for --stats. Keys may be added, but never removed or renamed. */
#pragma once

#include "base/phases.h"
#include "convert/conversion.h"

/* The timer must have stopped. */
struct pg_error *write_stats(const struct pg_conversion *conversion, const struct pg_phase_timer *timer,
                             const char *path);
