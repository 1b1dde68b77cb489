/* One file of a store: what one host has counted for one build, during an interval or a day.
 *
 * The counts are traces (see counters/bolt_traces.h), whose addresses are offsets into the binary's file. Counting them
 * takes nothing from the binary, so it makes no difference that a production host has only a stripped one. The machine
 * that converts them judges each trace by the binary's instructions, as the unwinder does.
 *
 * Version 1 has this form. A number is a ULEB128 unless its size is given. A string or a list starts with its length.
 *
 *     "PGSTORE\n"
 *     4 bytes each: the version, the size of the header, and the CRC-32 of the header
 *     the header:   the members of struct pg_store_header, in their order
 *     the body:     three lists, of the traces, the mispredictions and the loop excess
 *
 * An entry of those lists is its key and then its count, in the unit of the periods. The keys rise. `from` is stored as
 * its distance from that of the entry before. `to` is stored as its distance from `from`, and `end` as that from `to`,
 * both modulo 2^32 and with the sign in the lowest bit. */
#pragma once

#include "base/buffer.h"
#include "counters/periods.h"
#include "counters/tally.h"
#include "store/strings.h"

enum { PG_STORE_VERSION = 1, PG_STORE_PREFIX_SIZE = 20, PG_DAY = 24 * 60 * 60 };

/* The last second of the year 9999. */
#define PG_STORE_LAST_TIME UINT64_C(253402300799)

/* Consecutive intervals of one writer. Each writer draws a random id, and numbers its intervals from 0. */
struct pg_interval_run {
    uint64_t writer, first, count;
};

/* A set of intervals. The runs rise by writer and then by number, and do not overlap. A zeroed set is empty. */
typedef PG_VEC(struct pg_interval_run) pg_interval_set;

uint64_t pg_interval_set_size(const pg_interval_set *set);

/* The number of intervals that are in both sets. */
uint64_t pg_interval_sets_overlap(const pg_interval_set *a, const pg_interval_set *b);

/* The sets may not overlap. */
void pg_interval_set_add(pg_interval_set *to, const pg_interval_set *from);

/* A zeroed header is empty. */
struct pg_store_header {
    char *build, *host;        /* as tree.h describes them */
    uint64_t origin;           /* a hash that stands for the store into which the intervals were first written */
    uint64_t start, end;       /* seconds since 1970 */
    struct pg_periods periods; /* every sample has one */
    pg_sorted_strings paths;   /* at which the processes had the binary */
    pg_interval_set intervals; /* those that were added up in this file; never empty */
    uint64_t body_size, body_checksum;
};

void pg_store_header_deinit(struct pg_store_header *header);

enum pg_store_list {
    PG_STORED_TRACES,
    PG_STORED_MISPREDICTIONS, /* `end` is PG_UNKNOWN_PC */
    PG_STORED_LOOP_EXCESS,    /* see collect/stability.h; `from`, `to` and `end` are all the branch's target */
    PG_STORED_LISTS,
};

/* The counts are in events. A zeroed struct is empty. */
struct pg_store_counts {
    struct pg_tally lists[PG_STORED_LISTS];
};

void pg_store_counts_deinit(struct pg_store_counts *counts);

/* The lists as a file has them. One struct may serve for many files. */
struct pg_store_body {
    PG_VEC(struct pg_tallied) lists[PG_STORED_LISTS];
};

void pg_store_body_deinit(struct pg_store_body *body);

/* Appends a file. It sorts the counts, and sets the header's last two members. */
void pg_store_file_encode(struct pg_store_header *header, struct pg_store_counts *counts, pg_buffer *out);

/* How many of a file's bytes pg_store_header_decode needs, given at least the first PG_STORE_PREFIX_SIZE. */
size_t pg_store_header_size(struct pg_str start);

/* Fills a zeroed header, which must be released after a failure too. `path` is for messages. */
struct pg_error *pg_store_header_decode(struct pg_str start, const char *path, struct pg_store_header *ret);

/* Replaces the contents of `ret` with the body of the whole file whose header this is. */
struct pg_error *pg_store_body_decode(struct pg_str file, const struct pg_store_header *header, const char *path,
                                      struct pg_store_body *ret);
