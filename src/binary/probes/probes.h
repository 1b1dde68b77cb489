/* The pseudo-probes of the sampled functions. The table is read-only once it is loaded. */
#pragma once

#include "base/cursor.h"
#include "binary/functions.h"
#include "binary/probes/records.h"

struct pg_probes {
    pg_probe_owners owners;
    pg_probe_list all; /* in the order of the section */
    pg_keyeds by_pc;   /* pcs with indexes into `all`, without the probes of unknown places or functions */
    pg_u32s buckets;   /* where in by_pc each multiple of 1 << shift starts */
    unsigned shift;
    uint64_t undescribed; /* probes that are left out because a GUID has no descriptor */
};

/* The file that has both probe sections: the binary or its debug file. Otherwise NULL. */
struct pg_elf *pg_probes_file(const struct pg_binary *binary);

/* Fills a zeroed table for the functions that are marked as sampled. Names go into the functions' table of names. The
 * binary must have probes. It takes as many threads as the functions were loaded with. */
struct pg_error *pg_probes_load(struct pg_probes *probes, const struct pg_functions *functions);
void pg_probes_deinit(struct pg_probes *probes);

/* The index in by_pc of the first probe at or after pc. */
size_t pg_probes_from(const struct pg_probes *probes, uint32_t pc);

/* The first call probe at pc, or NULL. */
const struct pg_probe *pg_probes_call_at(const struct pg_probes *probes, uint32_t pc);

struct pg_probe_descriptor {
    uint64_t guid, checksum;
    struct pg_str name;
};

/* Reads the next one from .pseudo_probe_desc. False at the end, or with a failed cursor if it is damaged. */
bool pg_probe_descriptor_read(struct pg_cursor *in, struct pg_probe_descriptor *ret);
