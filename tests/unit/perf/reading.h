/* Reads a recording from memory, and describes what the sink was given, one line for each sample. */
#pragma once

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/threads.h"
#include "perf/recording.h"
#include "test.h"

struct test_reading {
    pg_buffer lines[PG_MAX_THREADS]; /* by worker; afterwards all are in the first, sorted */
    struct pg_recording_stats stats;
};

/* Wants the files whose names hold "app", and places them so that addresses become file offsets. */
static inline struct pg_error *place_apps(void *context, const struct pg_mapping *mapping, struct pg_image *ret)
{
    (void)context;
    ret->bias = mapping->start - mapping->offset;
    ret->size = pg_str_find(mapping->path, "app") ? ret->size : 0;
    return NULL;
}

/* As in "x1 at 1150 every 1009: 1158>1150P [1150 1210]". Branches that are in an image show as offsets into it. */
static inline struct pg_error *describe_batch(void *context, unsigned worker, const struct pg_batch *batch)
{
    pg_buffer *out = &((struct test_reading *)context)->lines[worker];
    PG_EACH (sample, &batch->samples) {
        pg_buffer_printf(out, "x%" PRIu64 " at %" PRIx64 " every %" PRIu64 ":", sample->repeats, sample->address,
                         sample->period);
        for (uint32_t i = sample->first_branch; i < sample->first_branch + sample->branch_count; i++) {
            struct pg_branch branch = batch->branches.items[i];
            const struct pg_image *image = sample->image_count ? pg_image_at(batch->images.items + sample->first_image,
                                                                             sample->image_count, branch.to)
                                                               : NULL;
            uint64_t bias = image ? image->bias : 0;
            pg_buffer_printf(out, " %" PRIx64 ">%" PRIx64 "%c", branch.from - bias, branch.to - bias,
                             batch->predictions[i]);
        }
        for (uint32_t i = 0; i < sample->frame_count; i++)
            pg_buffer_printf(out, " %s%" PRIx64 "%s", i ? "" : "[", batch->frames.items[sample->first_frame + i],
                             i + 1 == sample->frame_count ? "]" : "");
        pg_buffer_text(out, "\n");
    }
    return NULL;
}

static inline int compare_lines(const void *a, const void *b)
{
    return pg_str_compare(*(const struct pg_str *)a, *(const struct pg_str *)b);
}

static inline void sort_lines(struct test_reading *reading)
{
    PG_AUTO_FREE PG_VEC(struct pg_str) lines = {0};
    pg_vec_reserve(&lines, 0);
    for (size_t i = 0; i < PG_MAX_THREADS; i++)
        for (struct pg_str rest = pg_buffer_str(&reading->lines[i]); rest.size;)
            pg_vec_push(&lines, pg_str_cut_line(&rest));
    qsort(lines.items, lines.count, sizeof *lines.items, compare_lines);
    pg_buffer all = {0};
    PG_EACH (line, &lines)
        pg_buffer_printf(&all, "%.*s\n", PG_STR_ARGS(*line));
    pg_vec_push(&all, 0);
    for (size_t i = 0; i < PG_MAX_THREADS; i++)
        free(reading->lines[i].items);
    reading->lines[0] = all;
}

/* Returns the descriptor of a new file in memory. */
static inline int file_with(struct pg_str bytes)
{
    int fd = memfd_create("recording", MFD_CLOEXEC);
    assert_int_equal(write(fd, bytes.data, bytes.size), bytes.size);
    return fd;
}

static inline struct pg_error *read_descriptor(int fd, struct pg_recording_options options, struct pg_sink sink,
                                               struct pg_recording_stats *stats)
{
    PG_AUTO_FREE char *path = pg_format("/proc/self/fd/%d", fd);
    struct pg_error *error = pg_recording_read(path, &options, &sink, stats);
    close(fd);
    return error;
}

/* Every way of reading must give these lines, in any order, and the same statistics, which are returned. */
static inline struct pg_recording_stats assert_reads(struct pg_str bytes, const char *lines)
{
    static const struct pg_recording_options ways[] = {
        {.threads = 1, .portable = true},
        {.threads = 1},
        {.threads = 4, .chunk_size = 100},
        {.threads = 3, .chunk_size = 3000},
        {.threads = 2, .chunk_size = 1000, .portable = true},
    };
    struct test_reading want = {0};
    pg_buffer_text(&want.lines[0], lines);
    sort_lines(&want);
    for (size_t i = 0; i < PG_LENGTH(ways); i++) {
        struct test_reading got = {0};
        assert_ok(read_descriptor(file_with(bytes), ways[i],
                                  (struct pg_sink){&got, place_apps, describe_batch, NULL, NULL}, &got.stats));
        sort_lines(&got);
        assert_string_equal(got.lines[0].items, want.lines[0].items);
        free(got.lines[0].items);
        want.stats = i ? want.stats : got.stats;
        assert_int_equal(got.stats.without_branches, want.stats.without_branches);
        assert_int_equal(got.stats.first_malformed, want.stats.first_malformed);
        assert_int_equal(got.stats.mappings, want.stats.mappings);
        assert_int_equal(got.stats.cut, want.stats.cut);
    }
    free(want.lines[0].items);
    return want.stats;
}
