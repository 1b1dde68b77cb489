/* Whether a sample's branches could have come from a binary's instructions. */
#pragma once

#include "binary/binary.h"
#include "perf/recording.h"

/* Numbers of branches. One that says nothing either way, such as a jump inside the PLT, is in none of them. */
struct pg_fit {
    uint32_t fitting, misfitting;
    uint32_t exact; /* distinct direct branches that go where their instruction says; counted up to 3 */
};

/* Judges the branches that touch the image, supposing that it holds the binary's code at the image's bias. */
struct pg_fit pg_fit_of(const struct pg_binary *binary, const struct pg_image *image, const struct pg_batch *batch,
                        const struct pg_sample *sample);

/* A few branches may misfit, as hardware garbles entries and exceptions land where no call returns. If the image holds
 * other code, nearly all do. */
static inline bool pg_fit_is_good(struct pg_fit fit)
{
    enum { FITTING_PER_MISFITTING = 7 };
    return fit.fitting && fit.misfitting <= fit.fitting / FITTING_PER_MISFITTING;
}

static inline bool pg_image_holds(const struct pg_image *image, uint64_t address)
{
    return address - image->start < image->size;
}
