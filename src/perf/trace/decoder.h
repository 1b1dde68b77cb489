/* Decodes a hardware trace in which each record describes one sampled instruction. The only such trace that profgen
 * knows is that of Arm's Statistical Profiling Extension (SPE). */
#pragma once

#include "base/buffer.h"
#include "perf/samples.h"

/* A branch instruction that ran, whether or not it was taken. */
struct pg_trace_branch {
    struct pg_branch branch;  /* `to` is 0 if the trace does not say where a taken branch went */
    uint64_t previous_target; /* that of the last taken branch before this one, or 0 */
    uint64_t ticks;           /* the CPU's own clock, or 0 */
    int32_t thread;           /* or -1 */
    char prediction;          /* an enum pg_prediction */
};

/* What a piece of a trace held. */
struct pg_trace_contents {
    PG_VEC(struct pg_trace_branch) branches;
    uint64_t others; /* records of other instructions, and of branches that ran only speculatively */
    uint64_t broken; /* where damage covers several records, their number is estimated from its size */
};

/* Damage may add padding or overwrite it, so it is measured both ways. */
struct pg_trace_size {
    uint64_t all, without_padding;
};

/* Follows one stream, which may be cut into pieces anywhere without changing the result. Start with a zeroed one. */
struct pg_trace_decoder {
    pg_buffer pending;           /* the start of a record whose end has not come yet */
    struct pg_trace_size damage; /* the bytes since the last sound record, if there were any besides padding */
    struct pg_trace_size usual;  /* those of a sound record; 0 before the first */
    uint8_t usual_header;        /* the first byte of the last sound record */
};

/* Whether this is the kind of trace that the decoder reads. The number is the one in PERF_RECORD_AUXTRACE_INFO. */
bool pg_trace_kind_is_known(uint32_t kind);

/* These take members of the trace's struct perf_event_attr. A filter is fair if it keeps every taken branch that ran.
 */
bool pg_trace_has_jitter(uint64_t config);
bool pg_trace_filters_are_fair(uint64_t config1, uint64_t config2, uint64_t config3);

/* Adds to *contents. `is_end` says that the next piece, if there is one, does not continue this one. */
void pg_trace_decode(struct pg_trace_decoder *decoder, struct pg_str piece, bool is_end,
                     struct pg_trace_contents *contents);

/* Counts the records that a gap of this many bytes has lost. Call it after a piece that is an end. */
void pg_trace_skip(const struct pg_trace_decoder *decoder, uint64_t size, struct pg_trace_contents *contents);

static inline void pg_trace_decoder_deinit(struct pg_trace_decoder *decoder)
{
    free(decoder->pending.items);
}
