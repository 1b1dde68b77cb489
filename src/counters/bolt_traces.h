/* BOLT's traces. A trace is a taken branch together with the range that followed it. Their text is what BOLT calls a
 * pre-aggregated profile. Its addresses are those of the binary, in hexadecimal:
 *
 *     T 1150 1180 11a4 40          40 times, a branch from 1150 to 1180, and then straight on to 11a4
 *     R X:0 1155 1160 7            the same for a return from another binary
 *     B 11a4 1180 0 3              that branch was mispredicted 3 times; BOLT 22 takes no such count on a T line
 *     F 1180 11a4 2                a range whose branch is not known
 *
 * X:0 stands for any address in another binary, and ffffffffffffffff for the end of a range that is not known. */
#pragma once

#include "base/buffer.h"
#include "binary/binary.h"
#include "counters/counters.h"

/* The `from` of a trace whose branch is not known, and the `end` of one whose range is not. */
#define PG_UNKNOWN_PC (PG_EXTERNAL - 1)

/* Turns the summed ranges and branches of all contexts into traces. BOLT counts the two halves of a trace apart, except
 * that a range after a return also covers the call. So any branch may be paired with any range that starts at its
 * target. */
void pg_pair_into_traces(struct pg_counters *counters);

/* Appends the traces and mispredictions, which it sorts. */
void pg_traces_write_text(struct pg_counters *counters, const struct pg_binary *binary, pg_buffer *out);

/* Whether the first line of a file is one of that text. */
bool pg_is_trace_line(struct pg_str line);

/* Adds what one line says to the counters. Returns what is wrong with the line, or NULL. */
const char *pg_trace_line_read(struct pg_str line, const struct pg_binary *binary, struct pg_counters *counters);
