/* For hosts on which every CPU has the same shifts. */
#include "base/inflate/steps.h"

void pg_lanes_advance(struct pg_lanes *lanes, size_t first, size_t end)
{
    pg_lanes_advance_inline(lanes, first, end);
}
