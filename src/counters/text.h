/* Counters as text, which llvm-profgen calls an unsymbolized profile. Each context has a heading, unless the counters
 * have no contexts; then come the number of ranges, the ranges, the number of branches and the branches:
 *
 *     [main:3 @ parse]
 *       1
 *       6a0-6c2:40
 *       1
 *       6c2->6a0:39
 *
 * A context of calls is written as their addresses: [0x7f1 @ 0x6b4].
 *
 * If the samples had periods (see periods.h), the counts are in the unit of those, and a first block states them. That
 * block has three branches which llvm-profgen passes over, since they were never taken and lead to no code:
 *
 *     []
 *       0
 *       3
 *       d3->fffffffffffffff1:0       the unit, 211
 *       64->fffffffffffffff2:0       the number of samples, 100
 *       526c->fffffffffffffff3:0     the sum of their periods, 21,100 */
#pragma once

#include "base/buffer.h"
#include "binary/binary.h"
#include "counters/counters.h"

/* What the addresses in the text count from. The text does not say, so its reader and its writer must agree. */
struct pg_counters_text_options {
    bool use_offset;            /* from the first executable page; otherwise from address 0 */
    bool first_segment_as_base; /* with use_offset: from the first loadable segment instead */
    bool accepts_traces;        /* the reader also takes files of BOLT's traces, whose addresses count from 0 */
    bool ignore_periods;        /* the reader counts every sample as one, or fails if a file has lost that count */
    bool trust_build;           /* the reader does not ask whether the branches fit the binary's code */
};

/* The address that the text writes as 0. */
uint64_t pg_counters_text_base(const struct pg_binary *binary, const struct pg_counters_text_options *options);

/* The address that stands for a branch's source in another binary. */
enum { PG_EXTERNAL_ADDRESS = 1 };

/* The targets of the three branches that state the periods. */
#define PG_UNIT_ADDRESS UINT64_C(0xfffffffffffffff1)
#define PG_SAMPLES_ADDRESS (PG_UNIT_ADDRESS + 1)
#define PG_EVENTS_ADDRESS (PG_UNIT_ADDRESS + 2)

/* Fills empty counters with the sum of these files. With `for_probes`, contexts of names are refused, since no profile
 * by pseudo-probes can be made of them. It fails, naming the file and line, if a file is malformed, is of another
 * build, or has another kind of context than the first. */
struct pg_error *pg_counters_read_text(struct pg_counters *counters, const struct pg_binary *binary,
                                       const char *const *paths, size_t count,
                                       const struct pg_counters_text_options *options, bool for_probes,
                                       unsigned threads);

/* Appends summed counters, with their contexts in alphabetical order. It fails if a context has a name that would not
 * be read back. */
struct pg_error *pg_counters_write_text(const struct pg_counters *counters, const struct pg_binary *binary,
                                        const struct pg_counters_text_options *options, pg_buffer *out);
