/* What the two fuzz targets for recordings share. */
#pragma once

#include "perf/data/header.h"
#include "perf/recording.h"
#include "target.h"

struct outcome {
    uint64_t mappings, samples; /* hashes */
    struct pg_recording_stats stats;
    bool failed;
};

static inline void require(bool condition)
{
    if (!condition)
        abort();
}

static inline void mix(uint64_t *hash, uint64_t value)
{
    *hash = (*hash ^ *hash >> 29 ^ value) * 0x9e3779b97f4a7c15 + 1;
}

static inline struct pg_error *place_some(void *context, const struct pg_mapping *mapping, struct pg_image *ret)
{
    struct outcome *outcome = context;
    mix(&outcome->mappings, pg_str_hash(mapping->path) ^ pg_str_hash(mapping->build_id) ^ mapping->start);
    ret->bias = mapping->start - mapping->offset;
    ret->binary = mapping->path.size % 4;
    if (mapping->beneath)
        mix(&outcome->mappings, mapping->beneath->bias);
    if (ret->binary == 2)
        ret->binary = PG_NO_BINARY;
    if (ret->binary == 3)
        ret->size = 0;
    return NULL;
}

static inline struct pg_error *check_batch(void *context, unsigned worker, const struct pg_batch *batch)
{
    uint64_t *hash = &((struct outcome *)context)->samples;
    require(worker == 0);
    PG_EACH (sample, &batch->samples) {
        require(sample->repeats && sample->branch_count);
        require(sample->first_branch + sample->branch_count <= batch->branches.count);
        require(sample->first_frame + sample->frame_count <= batch->frames.count);
        require(sample->first_image + sample->image_count <= batch->images.count);
        mix(hash, sample->repeats << 3 | 4U * batch->has_stacks | 2U * batch->frames_are_offsets | batch->unmapped);
        mix(hash, sample->address);
        mix(hash, sample->period);
        for (uint32_t i = 0; i < sample->branch_count; i++) {
            char prediction = batch->predictions[sample->first_branch + i];
            mix(hash, 2U * (prediction == PG_PREDICTED) | (prediction == PG_MISPREDICTED));
            mix(hash, batch->branches.items[sample->first_branch + i].from);
            mix(hash, batch->branches.items[sample->first_branch + i].to);
        }
        for (uint32_t i = 0; i < sample->frame_count; i++)
            mix(hash, batch->frames.items[sample->first_frame + i]);
        uint64_t end = 0;
        for (uint32_t i = 0; i < sample->image_count; i++) {
            const struct pg_image *image = &batch->images.items[sample->first_image + i];
            require(image->start >= end && image->start + image->size > image->start);
            end = image->start + image->size;
            mix(hash, image->bias ^ end);
        }
    }
    return NULL;
}

static inline struct outcome read_recording(const char *path, struct pg_recording_options options)
{
    struct outcome outcome = {0};
    struct pg_error *error = pg_recording_read(
        path, &options, &(struct pg_sink){&outcome, place_some, check_batch, NULL, NULL}, &outcome.stats);
    outcome.failed = error != NULL;
    pg_error_destroy(error);
    return outcome;
}

/* Portable code on one chunk, and vector code on many, must agree. */
static inline void read_both_ways(const uint8_t *data, size_t size)
{
    const char *path = fuzz_file(data, size);
    struct pg_recording_options options = {.pids = &(uint64_t){4242}, .pid_count = size % 7 == 0, .portable = true};
    options.event = size % 5 == 0 ? "branches" : NULL;
    options.single_branches = size % 11 == 0;
    options.use = size % 13 == 0 ? PG_USE_ADDRESSES : size % 13 == 1 ? PG_USE_ACCESSES : PG_USE_BRANCHES;
    options.build_ids = (const char *const[]){"aabb"};
    options.build_id_count = 1;
    struct outcome a = read_recording(path, options);
    options.portable = false;
    options.chunk_size = 40 + size % 300;
    struct outcome b = read_recording(path, options);
    require(a.failed == b.failed);
    require(a.failed ||
            (a.mappings == b.mappings && a.samples == b.samples && a.stats.cut == b.stats.cut &&
             a.stats.without_branches == b.stats.without_branches && a.stats.lost == b.stats.lost &&
             a.stats.other_event == b.stats.other_event && a.stats.other_process == b.stats.other_process &&
             a.stats.ambiguous == b.stats.ambiguous && a.stats.malformed == b.stats.malformed &&
             a.stats.first_malformed == b.stats.first_malformed && a.stats.broken_records == b.stats.broken_records));
}
