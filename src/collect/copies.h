/* Executable memory that may hold a copy of a binary's text, as when a program moves its code to huge pages.
 *
 * perf records no unmapping, so JIT code at the addresses of a closed library looks just like such a copy. Each
 * mapping is therefore judged by whether the branches in it fit the binary. The judging follows the recording's order,
 * so it does not depend on the number of threads. */
#pragma once

#include "collect/fit.h"
#include "collect/tracked.h"

struct pg_copy {
    uint64_t start, size, offset; /* of its mapping */
    bool anonymous;
    uint32_t binary;   /* the tracked binary that it is supposed to hold, or PG_NO_BINARY while there is no guess */
    uint64_t bias;     /* of that binary */
    struct pg_fit fit; /* of the samples so far */
    uint64_t unplaced; /* samples that touched it while there was no guess */
};

typedef PG_VEC(struct pg_copy) pg_copies;

/* Whether the mapping is memory that programs fill themselves. `matched` says that it was taken for a binary's file. */
bool pg_mapping_may_be_copy(const struct pg_mapping *mapping, bool matched);

/* Sets the image's `copy`, unless the mapping can hold the text of none of the binaries. `more_may_come` says that
 * binaries may still be found. */
void pg_copies_add(pg_copies *copies, const struct pg_tracked_list *list, bool more_may_come,
                   const struct pg_mapping *mapping, struct pg_image *image);

/* As pg_sink's `revise`: turns each possible copy among the sample's images into an image of a tracked binary, or of no
 * binary. */
void pg_copies_resolve(pg_copies *copies, const struct pg_tracked_list *list, struct pg_batch *batch,
                       struct pg_sample *sample, bool frames_are_offsets);
