/* The file in memory through which the recorder hands its plans to the counted programs, and gets their counts.
 *
 * It starts with a header and the plans. Each plan names three more parts of the file, which start at page boundaries.
 * In a process, a binary's counters and its table of indirect branches lie just below its copied code:
 *
 *     | counters | table | copies |
 *       shared with the    private,
 *       recorder           and executable
 *
 * A counted process can write to the whole file, so the recorder reads nothing from it but counts. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* The value is "PID,FILE,INODE,KNOCK,FILTERS". The recorder has that PID, and has the file with that INODE open as the
 * descriptor FILE. FILTERS is the number of its seccomp filters, which are known to allow the program's system calls. A
 * process with other filters dares only what the dynamic linker has just done, so it reports itself by opening the
 * descriptor KNOCK for reading. */
#define PG_RARE_VARIABLE "PROFGEN_COUNTS"

/* The note that marks a binary as built for counting. Its type is PG_RARE_VERSION. */
#define PG_RARE_SECTION ".note.profgen.counts"
#define PG_RARE_NOTE "profgen"

enum {
    PG_RARE_VERSION = 1, /* raise this with any change to this file */
    PG_RARE_PAGE_SIZE = 4096,
    PG_RARE_TABLE_BITS = 18,
    PG_RARE_TABLE_PROBES = 256, /* a search never wraps around, so the table has this many more entries */
    PG_RARE_LOADERS = 64,
};

static inline uint64_t pg_rare_whole_pages(uint64_t size)
{
    return (size + PG_RARE_PAGE_SIZE - 1) & -(uint64_t)PG_RARE_PAGE_SIZE;
}

/* What became of a binary in a process. */
enum pg_rare_outcome {
    PG_RARE_COUNTED,
    PG_RARE_THREADS,
    PG_RARE_TRACED,
    PG_RARE_SHADOW_STACK,
    PG_RARE_READ_ONLY,
    PG_RARE_NO_ROOM,
    PG_RARE_RELOADED,
    PG_RARE_OUTCOMES
};

/* The instruction at `pc` becomes a jump to this offset in the copies. */
struct pg_rare_patch {
    uint32_t pc, copy;
};

/* The key is a block's number plus 1 in the high half, and the pc that its indirect branch went to in the low half. */
struct pg_rare_table_entry {
    uint64_t key, count;
};

enum { PG_RARE_TABLE_SIZE = ((1 << PG_RARE_TABLE_BITS) + PG_RARE_TABLE_PROBES) * sizeof(struct pg_rare_table_entry) };

struct pg_rare_plan {
    uint64_t code_hash, code_size;       /* of the executable segment */
    uint64_t text_base;                  /* the address in the binary from which pcs count */
    uint64_t counts_offset, counts_size; /* of the counters and the table */
    uint64_t copies_offset, copies_size;

    /* The patches follow the copies, and the fixups follow the patches. A fixup is the offset of a 32-bit distance in
     * the copies, to which the distance from the copies to pc 0 must be added. */
    uint64_t patch_count, fixup_count;

    atomic_uint outcomes[PG_RARE_OUTCOMES];

    /* By pid modulo the size: a pid in the high half, and in the low half how often it has loaded the binary. */
    atomic_uint_least64_t loaders[PG_RARE_LOADERS];
};

struct pg_rare_header {
    uint64_t version, plan_count;
    struct pg_rare_plan plans[];
};
