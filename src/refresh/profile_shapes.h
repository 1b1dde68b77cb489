/* The shapes of the functions that a profile names. */
#pragma once

#include "profile/profile.h"
#include "refresh/shapes.h"

/* The bits of a discriminator that the source decides. The optimiser sets the others, and they stay as they are. */
static inline uint32_t pg_base_discriminator_mask(const struct pg_profile *profile)
{
    if (profile->kind.probes)
        return 0;
    return profile->kind.flow_sensitive ? UINT8_MAX : UINT16_MAX;
}

static inline pg_spot pg_spot_in_profile(const struct pg_profile *profile, pg_location location)
{
    return pg_spot_of(pg_location_line(location),
                      pg_location_discriminator(location) & pg_base_discriminator_mask(profile));
}

/* Fills and finishes zeroed shapes, which borrow the profile's names. */
void pg_shapes_of_profile(struct pg_shapes *shapes, struct pg_profile *profile);
