/* Turns a sampler's records into the counts of an interval, as they come.
 *
 * Each CPU has a buffer of its own, so a sample may arrive before the mapping that it lies in. Records therefore wait
 * here for a while, and are counted in the order of their times. */
#pragma once

#include "base/str_set.h"
#include "perf/data/catalog.h"
#include "store/interval.h"
#include "watch/spaces.h"

/* Start from a zeroed one. It may not move. */
struct pg_feed {
    struct pg_interval interval;
    uint64_t past_intervals;
    struct pg_str_set files; /* that the interval knows: the build id, the inode and the path of each */
    pg_u32s builds;          /* by an id of `files` */

    pg_buffer waiting;
    struct pg_catalog catalog;
    struct pg_chunk decoded; /* the latest record */
    struct pg_live_spaces spaces;
};

/* Call it for each sampler, before its first records. It drops all that is known of the sampler before. */
void pg_feed_begin(struct pg_feed *feed, const struct perf_event_attr *attr);

/* A pg_record_taker, whose context is the feed. */
void pg_feed_take(void *feed, struct pg_str records);

struct pg_feed_batch {
    uint64_t until; /* the records that are older than this time of pg_now; all of them must have come */
    double weight;  /* multiplies the samples' periods */
    bool (*excludes)(const void *context, int32_t pid); /* whether the samples of a process are dropped */
    const void *context;
};

void pg_feed_count(struct pg_feed *feed, const struct pg_feed_batch *batch);

/* Releases the interval, and starts an empty one. */
void pg_feed_next_interval(struct pg_feed *feed);
void pg_feed_deinit(struct pg_feed *feed);
