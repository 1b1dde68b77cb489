/* Building the index of source places from DWARF. */
#pragma once

#include "base/names.h"
#include "binary/binary.h"
#include "profgen/symbolize/source_index.h"

struct pg_index_options {
    const pg_ranges *wanted; /* rising and disjoint; every function body that overlaps one is indexed whole */
    bool for_gcc;            /* lines count as gcc counts them, and the names are those of symbolize/gcc_names.h */
    unsigned threads;
};

/* Fills a zeroed index. Its functions' names go into `names`, with ids that depend on the threads' timing. It fails if
 * the debug information of a wanted function is damaged. */
struct pg_error *pg_source_index_build(struct pg_source_index *index, struct pg_binary *binary, struct pg_names *names,
                                       const struct pg_index_options *options);
