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
#include "binary/binary.h"
#include "counters/counters.h"

struct pg_propeller_files {
    pg_buffer *clusters, *symbol_order; /* they are appended to */
};

/* Lays out the functions that ran, from summed counters. Enters the ranges in the ledger, and sets *ret_functions. */
struct pg_error *pg_propeller_write(const struct pg_binary *binary, const struct pg_counters *counters,
                                    unsigned threads, struct pg_propeller_files files, struct pg_ledger *ledger,
                                    uint64_t *ret_functions, pg_warnings *warnings);

/* Adds the files of another binary of the same build, without the functions whose names the first files have. Returns
 * how many functions it added. */
uint64_t pg_propeller_append(struct pg_propeller_files to, struct pg_str clusters, struct pg_str symbol_order);
