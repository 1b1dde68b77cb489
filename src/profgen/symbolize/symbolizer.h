/* All that a conversion knows about the sampled code: its functions, its pseudo-probes, and its places in the source.
 *
 * One thread fills the parts that the conversion needs, each once. From then on nothing changes, and threads share the
 * symbolizer through a pointer to const. */
#pragma once

#include "binary/probes/probes.h"
#include "profgen/symbolize/source_index.h"

/* The index of the probe at a function's entry. */
enum { PG_ENTRY_PROBE = 1 };

/* Set the first four members, and zero the rest. */
struct pg_symbolizer {
    struct pg_binary *binary;
    struct pg_names *names;    /* borrowed; every name below is one of its ids */
    bool by_probes;            /* the profile is keyed by pseudo-probes */
    bool whole_discriminators; /* the profile keeps them as they are; see pg_stored_location */

    struct pg_functions functions;
    struct pg_probes probes;
    struct pg_inline_frame *probe_frames; /* one for each of the probes' owners */
    struct pg_source_index sources;
    struct pg_table callees; /* see symbolize/callees.h */
};

/* Loads the probes of the functions that are marked as sampled, and makes their frames. It fails if they are damaged.
 */
struct pg_error *pg_symbolizer_load_probes(struct pg_symbolizer *symbolizer);

void pg_symbolizer_deinit(struct pg_symbolizer *symbolizer);
#define PG_AUTO_SYMBOLIZER __attribute__((cleanup(pg_symbolizer_deinit)))

/* The probe that is number `position` in the order of addresses, or NULL if there is none before the pc `end`. */
static inline const struct pg_probe *pg_probe_before(const struct pg_probes *probes, size_t position, uint32_t end)
{
    return position < probes->by_pc.count && probes->by_pc.items[position].key < end
               ? &probes->all.items[probes->by_pc.items[position].value]
               : NULL;
}

static inline pg_location pg_probe_location(const struct pg_probe *probe)
{
    return pg_location_of(probe->index, probe->discriminator);
}
