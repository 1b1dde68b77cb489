/* Places in the source, in a profile's terms: a location in a function, which may be inlined into others. */
#pragma once

#include "base/location.h"
#include "binary/discriminator.h"

/* A function whose code was compiled on its own, or a call that was inlined into the frame `caller`. */
struct pg_inline_frame {
    const struct pg_inline_frame *caller; /* NULL if it is not inlined */
    pg_location site;                     /* of the call, in the caller, with its whole discriminator */
    uint32_t name;
    uint16_t depth;      /* the number of its callers */
    bool from_probes;    /* the site is a probe's index; otherwise it is a line and a discriminator */
    bool caller_unknown; /* the probes lack the site or the caller's name, so no context continues into this frame */
};

struct pg_place {
    const struct pg_inline_frame *frame; /* NULL if nothing is known */
    pg_location location;
};

/* Whether two frames have the same callers, by name and site. Their own names may differ. */
static inline bool pg_same_callers(const struct pg_inline_frame *a, const struct pg_inline_frame *b)
{
    if (a->depth != b->depth)
        return false;
    for (; a != b && a->caller; a = a->caller, b = b->caller)
        if (a->site != b->site || a->caller->name != b->caller->name)
            return false;
    return true;
}

/* The location as a profile stores it. Unless `whole_discriminators`, only the base of the discriminator remains. */
static inline pg_location pg_stored_location(pg_location location, bool whole_discriminators)
{
    if (whole_discriminators)
        return location;
    return pg_location_of(pg_location_line(location), pg_discriminator_base(pg_location_discriminator(location)));
}
