/* Counts the samples of one interval by build, for a store. It reads no symbols and decodes no instructions. */
#pragma once

#include "binary/elf/elf_file.h"
#include "collect/stability.h"
#include "perf/samples.h"
#include "store/file.h"

struct pg_sampled_build {
    char *name; /* see tree.h */
    pg_sorted_strings paths;
    struct pg_elf *elf; /* NULL if no file of this build could be opened */
    struct pg_periods periods;
    struct pg_store_counts counts; /* without the loop excess */
    struct pg_target_sums loop_excess;
};

/* Moves the loop excess to the counts. Call it once, after the last sample. */
void pg_sampled_build_finish(struct pg_sampled_build *build);

/* A zeroed interval is empty. One thread at a time may use it. */
struct pg_interval {
    /* NULL, or returns a path at which the mapped file can be opened now, such as /proc/self/fd/7, or NULL if there is
     * none. The interval frees that path. By default it is the mapping's own path, unless the file was deleted.
     *
     * The file is needed only if the mapping has no build id, and for a copy of the code (code_copy.h). It is ignored
     * if it has another build id than the mapping. It is opened at once, and stays open until the interval is released.
     */
    char *(*locate)(void *context, const struct pg_mapping *mapping);
    void *context;

    PG_VEC(struct pg_sampled_build) builds;
    uint64_t samples;      /* that touch any build */
    uint64_t unidentified; /* mappings of files that could not be opened and have no build id */

    struct pg_batch waiting; /* the latest samples, which have one time */
    pg_u32s touched;         /* the builds of one sample */
    pg_u32s offsets;         /* of the ends of one sample's branches */
    PG_VEC(struct pg_branch) uninterrupted;
};

/* The next three functions are for a caller that follows address spaces itself.
 *
 * This one returns the number of the mapped file's build in this interval, or PG_NO_BINARY if the file cannot be
 * identified. It looks only at the mapping's path, build id and flags, and passes the mapping to `locate`. */
uint32_t pg_interval_build(struct pg_interval *interval, const struct pg_mapping *mapping);

/* The address that stands for an offset into a build's file. `build` may be PG_NO_BINARY. The kernel's addresses, and
 * the 0 that hides one, stand for themselves. */
static inline uint64_t pg_interval_address(uint32_t build, uint64_t offset)
{
    return build == PG_NO_BINARY || offset >= PG_MAX_TEXT_SIZE ? 1 : pg_pack(build + 1, (uint32_t)offset);
}

/* Adds a sample that stands for `period` taken branches. Its branches have those addresses, newest first. `predictions`
 * is NULL or has an enum pg_prediction for each. The samples of one window of the software sampler follow one another
 * and have the same time. */
void pg_interval_add(struct pg_interval *interval, const struct pg_branch *branches, const char *predictions,
                     size_t count, uint64_t period, uint64_t time);

/* Counts the samples of pg_interval_add that still wait. pg_store_add calls it. */
void pg_interval_flush(struct pg_interval *interval);

/* A sink that adds to the interval. It takes samples with branch stacks, on one thread, and ignores call stacks. */
struct pg_sink pg_interval_sink(struct pg_interval *interval);

/* Adds a recording through that sink. `stats` may be NULL. */
struct pg_error *pg_interval_read(struct pg_interval *interval, const char *path, struct pg_recording_stats *stats);

/* Leaves the interval empty, but keeps `locate` and `context`. */
void pg_interval_deinit(struct pg_interval *interval);
