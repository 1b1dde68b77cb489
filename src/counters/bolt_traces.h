/* BOLT's traces. A trace is a taken branch together with the range that followed it. Their text is what BOLT calls a
 * pre-aggregated profile. Its addresses are those of the binary, in hexadecimal:
 *
 *     T 1150 1180 11a4 40          40 times, a branch from 1150 to 1180, and then straight on to 11a4
 *     R X:0 1155 1160 7            the same for a return from another binary
 *     B 11a4 1180 0 3              that branch was mispredicted 3 times; BOLT 22 takes no such count on a T line
 *     F 1180 11a4 2                a range whose branch is not known
 *
 * X:0 stands for any address in another binary, and ffffffffffffffff for the end of a range that is not known.
 *
 * Traces that are still to be added up state their periods (see periods.h), if they have any, in a first line. BOLT
 * takes that line for the name of an event:
 *
 *     E unit=211,samples=100,events=21100 */
#pragma once

#include "base/buffer.h"
#include "binary/binary.h"
#include "counters/branch_fit.h"
#include "counters/counters.h"

/* The `from` of a trace whose branch is not known, and the `end` of one whose range is not. */
#define PG_UNKNOWN_PC (PG_EXTERNAL - 1)

/* Turns the summed ranges and branches of all contexts into traces. BOLT counts the two halves of a trace apart, except
 * that a range after a return also covers the call. So any branch may be paired with any range that starts at its
 * target. */
void pg_pair_into_traces(struct pg_counters *counters);

/* Appends the traces and mispredictions, which it sorts. */
void pg_traces_write_text(struct pg_counters *counters, const struct pg_binary *binary, pg_buffer *out);

/* Whether the first line of a file is a line of a pre-aggregated profile. */
bool pg_is_trace_line(struct pg_str line);

/* False unless the line states periods. */
bool pg_trace_periods_read(struct pg_str line, struct pg_periods *ret);

/* What the lines of one file have shown. Zero all but the binary at its start. */
struct pg_trace_reader {
    const struct pg_binary *binary;
    struct pg_branch_fit fit;
    uint32_t last_source; /* the highest `from` of a trace */
    uint32_t last_end;    /* the highest direct branch at which a frequent range ends */
};

/* Adds what one line says to the counters, times `unit`. Returns what is wrong with the line, or NULL. */
const char *pg_trace_line_read(struct pg_trace_reader *reader, struct pg_str line, uint64_t unit,
                               struct pg_counters *counters);

/* Whether the file seems to lack its last lines. The traces are sorted by their branches, and a range ends at a branch
 * that has a trace too. So in a whole file, no frequent range ends beyond the last branch. */
static inline bool pg_traces_look_cut(const struct pg_trace_reader *reader)
{
    return reader->last_end > reader->last_source;
}
