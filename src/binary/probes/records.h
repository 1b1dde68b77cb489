/* Decoding .pseudo_probe, which clang writes with -fpseudo-probe-for-profiling.
 *
 * The section is a series of records, one for each function or split part of one:
 *
 *     record:  GUID (8 bytes), number of probes, number of inlined calls, the probes, the inlined calls
 *     probe:   index, flags (1 byte), address, and a discriminator if the flags say so
 *     inlined call:  the index of the call's probe in the parent, and a record
 *
 * All other numbers are LEB128. An address is a distance from the probe before, and the first one counts from the
 * function's symbol. A sentinel probe has a GUID in place of an address, and restarts from the symbol with that GUID.
 * Before LLVM 16 the first address was absolute, and distances ran on from one record into the next. */
#pragma once

#include "base/table.h"
#include "binary/code.h"

enum pg_probe_type { PG_PROBE_BLOCK, PG_PROBE_INDIRECT_CALL, PG_PROBE_DIRECT_CALL };

#define PG_NO_OWNER UINT32_MAX

struct pg_probe {
    uint32_t pc; /* PG_EXTERNAL if it is unknown */
    uint32_t index, discriminator;
    uint32_t owner;
    enum pg_probe_type type;
};

/* A record: a function, or a call that is inlined at the probe `site` of an earlier owner. Those below it follow it. */
struct pg_probe_owner {
    uint64_t guid, checksum;
    uint32_t name; /* 0 if it has no descriptor */
    uint32_t parent, site;
    uint32_t first_probe, probe_count;
};

typedef PG_VEC(struct pg_probe) pg_probe_list;
typedef PG_VEC(struct pg_probe_owner) pg_probe_owners;

/* Where a function's record is, and how much it holds with all below it. */
struct pg_probe_record {
    uint64_t guid, offset;
    uint64_t address; /* of the probe before it, if that is absolute */
    bool is_absolute;
    uint32_t owner_count, probe_count;
};

typedef PG_VEC(struct pg_probe_record) pg_probe_records;

/* Appends all functions' records. `mapping` holds the section, or is NULL. False if the section is damaged. */
bool pg_probe_records_list(struct pg_str section, struct pg_mapped_file *mapping, pg_probe_records *ret);

struct pg_probe_request {
    struct pg_str section;
    const pg_probe_records *records;
    struct pg_text text;
    const struct pg_code *code; /* if it is not NULL, the code at each probe is decoded along the way */
    struct pg_table wanted;     /* a set of the GUIDs of functions */
    struct pg_table starts;     /* from a symbol's GUID to its pc, through pg_table_put_index */
    unsigned threads;
};

/* Fills two empty lists with the wanted functions' records, in the order of the section. The owners have no name or
 * checksum yet. *damaged says whether the section is; the lists are then of no use. */
struct pg_error *pg_probe_records_read(const struct pg_probe_request *request, pg_probe_owners *owners,
                                       pg_probe_list *probes, bool *damaged);
