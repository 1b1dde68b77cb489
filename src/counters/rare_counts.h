/* Exact counts of the functions that a recording sampled thinly, and the bytes in which the recording stores them.
 *
 * The bytes start with a version. A list of binaries follows up to the end. Each has the members of the structs below
 * in their order, and each list is preceded by its length. Every number is a ULEB128, and every address is a pc. */
#pragma once

#include "base/buffer.h"
#include "binary/elf/elf_file.h"
#include "binary/text.h"
#include "counters/counter_set.h"

typedef PG_VEC(struct pg_counter) pg_counter_list;

struct pg_rare_function {
    struct pg_range range;
    uint64_t sampled;       /* the recording's ranges that start in it, in events; the counts take their place */
    pg_counter_list blocks; /* rising; `from` is a basic block's first instruction, and `to` its last */
    pg_counter_list calls;  /* tail calls too; `to` is the start of a function */
};

struct pg_rare_binary {
    uint64_t code_hash; /* see pg_rare_code_hash */
    uint64_t weight;    /* the events that the samples add to a range, on average, for each time that it was counted */
    PG_VEC(struct pg_rare_function) functions; /* rising, and they do not overlap */
};

/* A zeroed list is empty. */
typedef PG_VEC(struct pg_rare_binary) pg_rare_counts;

void pg_rare_counts_deinit(pg_rare_counts *counts);

void pg_rare_counts_encode(const pg_rare_counts *counts, pg_buffer *out);

/* Appends to the list, which must be released after a failure too. `name` is the recording's, for messages. */
struct pg_error *pg_rare_counts_decode(struct pg_str bytes, const char *name, pg_rare_counts *ret);

/* The file's only executable segment, or NULL if it has none or several. */
const struct pg_segment *pg_rare_code_segment(const struct pg_elf *elf);

/* Identifies a build by the bytes of that segment, since not every linker gives it a build id. 0 without the segment.
 */
uint64_t pg_rare_code_hash(const struct pg_elf *elf);
