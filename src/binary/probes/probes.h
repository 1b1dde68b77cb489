/* The pseudo-probes of the sampled functions. */
#pragma once

#include "base/cursor.h"
#include "binary/functions.h"

enum pg_probe_type { PG_PROBE_BLOCK, PG_PROBE_INDIRECT_CALL, PG_PROBE_DIRECT_CALL };

#define PG_NO_OWNER UINT32_MAX

struct pg_probe {
    uint32_t pc; /* PG_EXTERNAL if it is unknown */
    uint32_t index, discriminator;
    uint32_t owner;
    enum pg_probe_type type;
};

/* A function, or a call inlined at the probe `site` of an earlier owner. Those below it follow it. */
struct pg_probe_owner {
    uint64_t guid, checksum;
    uint32_t name; /* 0 if it has no descriptor */
    uint32_t parent, site;
    uint32_t first_probe, probe_count;
};

struct pg_probes {
    PG_VEC(struct pg_probe_owner) owners;
    PG_VEC(struct pg_probe) all; /* in the order of the section */
    pg_keyeds by_pc;             /* indexes into `all`, without the probes of unknown places or functions */
    pg_u32s buckets;             /* where in by_pc each multiple of 1 << shift starts */
    unsigned shift;
    uint64_t undescribed; /* probes that are left out because a GUID has no descriptor */
};

/* The file that has both probe sections: the binary or its debug file. Otherwise NULL. */
struct pg_elf *pg_probes_file(const struct pg_binary *binary);

/* Fills a zeroed table for the functions that are marked as sampled. Names go into the functions' table of names. */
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
