/* Counting by source lines, as flat profiles and those with contexts both do it. */
#pragma once

#include "profgen/symbolize/frames.h"
#include "profile/profile.h"

/* Notes that an instruction at a location ran `count` times. A line ran as often as its most frequent instruction, and
 * one run of unrolled or vectorised code stands for several. */
static inline void pg_count_line(struct pg_profile *profile, struct pg_node *node, pg_location location, uint64_t count,
                                 bool whole_discriminators)
{
    if (!whole_discriminators)
        count = pg_count_times(count, pg_discriminator_factor(pg_location_discriminator(location)));
    uint64_t *line = pg_node_line(profile, node, pg_stored_location(location, whole_discriminators));
    *line = PG_MAX(*line, count);
}
