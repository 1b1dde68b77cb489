/* Tallies the samples of a batch of addresses: where they fell, for src/collect/infer, or which vtable they loaded
 * from. */
#pragma once

#include "binary/vtables.h"
#include "collect/infer/infer.h"
#include "unwind/unwinder.h"

/* One thread's tallies for one binary. A zeroed struct is empty. */
struct pg_address_counts {
    struct pg_address_samples samples;
    struct pg_tally vtable_loads; /* `from` is the instruction, and `to` the index of the vtable */
    struct pg_unwind_stats stats; /* a sample counts as a branch that may be misplaced */
    pg_u64s stripped_frames;
};

enum pg_address_use { PG_ADDRESS_UNUSED, PG_ADDRESS_ONLY_CALLS, PG_ADDRESS_USED };

/* The sample's address counts if it is in the binary, and so does each call of the binary on its stack. */
enum pg_address_use pg_address_counts_add(struct pg_address_counts *counts, const struct pg_binary *binary,
                                          const struct pg_batch *batch, const struct pg_sample *sample, uint64_t weight,
                                          const struct pg_placement *placement);

/* Counts the sample if an instruction of the binary read one of these vtables, which must be the binary's own. Returns
 * whether it did. */
bool pg_address_counts_add_access(struct pg_address_counts *counts, const struct pg_binary *binary,
                                  const pg_vtables *vtables, const struct pg_batch *batch,
                                  const struct pg_sample *sample, uint64_t weight,
                                  const struct pg_placement *placement);

void pg_address_counts_deinit(struct pg_address_counts *counts);
