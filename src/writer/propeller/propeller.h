/* Propeller's two files, which tell clang and lld how to lay out the next build of a binary.
 *
 *     The clusters, for clang                            The order of symbols, for lld
 *     v1                                                 parse
 *     f parse             a function, and its aliases    skip_blanks
 *     c 0 4 5 2           its blocks that ran, in order  parse.cold
 *     f skip_blanks
 *     c 0 1 2
 *
 * clang moves the other blocks of a listed function to NAME.cold. */
#pragma once

#include "base/buffer.h"
#include "base/warnings.h"
#include "writer/propeller/function_groups.h"

struct pg_propeller_files {
    pg_buffer *clusters, *symbol_order; /* they are appended to */
};

/* Fills zeroed blocks from summed counters, and enters the ranges in the ledger. It fails if no block ran. Release the
 * blocks after a failure too. */
struct pg_error *pg_propeller_count(struct pg_counted_blocks *blocks, const struct pg_binary *binary,
                                    const struct pg_counters *counters, struct pg_ledger *ledger,
                                    pg_warnings *warnings);

/* Lays out the functions that ran. `groups` were made of these binaries. */
void pg_propeller_write(const struct pg_function_groups *groups, struct pg_counted_blocks *const *binaries,
                        size_t count, unsigned threads, struct pg_propeller_files files);
