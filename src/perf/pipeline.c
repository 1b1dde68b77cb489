#include "perf/pipeline.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "base/count.h"
#include "base/threads.h"

struct pipeline {
    const struct pg_chunk_source *source;
    struct pg_spaces *spaces;

    pthread_mutex_t take_lock;
    uint64_t taken;
    bool exhausted;

    pthread_mutex_t turn_lock;
    pthread_cond_t turn_over;
    uint64_t turn;
    atomic_bool failed;

    /* These belong to the worker whose turn it is. */
    struct pg_recording_stats *stats;
    uint64_t lines;
    bool any_sample, has_stacks;
};

struct worker {
    struct pipeline *pipeline;
    unsigned index;
    uint64_t number; /* of its chunk */
    bool idle;
    struct pg_chunk chunk;
};

static struct pg_error *take(void *context)
{
    struct worker *worker = context;
    struct pipeline *pipeline = worker->pipeline;
    worker->idle = pipeline->exhausted || pipeline->failed;
    if (worker->idle)
        return NULL;
    worker->number = pipeline->taken++;
    pipeline->exhausted = true; /* stays so if the source fails */
    PG_TRY(pipeline->source->take(pipeline->source->context, &worker->chunk));
    pipeline->exhausted = worker->chunk.last;
    return NULL;
}

static struct pg_error *prepare(void *context)
{
    struct worker *worker = context;
    struct pipeline *pipeline = worker->pipeline;
    struct pg_chunk *chunk = &worker->chunk;
    struct pg_batch *batch = &chunk->batch;
    batch->samples.count = batch->branches.count = batch->frames.count = batch->images.count = 0;
    chunk->bytes.count = chunk->details.count = chunk->events.count = chunk->events_without_branches.count = 0;
    chunk->unread = chunk->lines = 0;
    chunk->stats = (struct pg_recording_stats){0};
    PG_TRY(pg_locked(&pipeline->take_lock, take, worker));
    return worker->idle ? NULL : pipeline->source->parse(pipeline->source->context, chunk);
}

static void add_stats(struct pipeline *pipeline, const struct pg_chunk *chunk)
{
    struct pg_recording_stats *stats = pipeline->stats;
    if (chunk->stats.malformed && !stats->malformed)
        stats->first_malformed = pipeline->lines + chunk->stats.first_malformed;
    pipeline->lines += chunk->lines;
    stats->bytes += chunk->bytes.count;
    stats->malformed += chunk->stats.malformed;
    stats->without_branches += chunk->stats.without_branches;
    pg_count_add(&stats->other_event, chunk->stats.other_event);
    pg_count_add(&stats->lost, chunk->stats.lost);
    stats->cut |= chunk->stats.cut;
    PG_EACH (event, &chunk->events_without_branches)
        pg_event_choice_note_without_branches(pipeline->source->choice, *event);
}

/* Gives the sample its images, or counts why it is left out. */
static bool admit(struct pipeline *pipeline, struct pg_batch *batch, struct pg_sample *sample,
                  struct pg_sample_details *details)
{
    struct pg_event_choice *choice = pipeline->source->choice;
    if (choice && !pg_event_choice_admits(choice, details->event)) {
        pg_count_add(&pipeline->stats->other_event, sample->repeats);
        return false;
    }
    if (!pg_spaces_resolve(pipeline->spaces, batch, sample, details, pipeline->stats)) {
        pg_count_add(&pipeline->stats->other_process, sample->repeats);
        return false;
    }
    const struct pg_sink *sink = pipeline->spaces->sink;
    if (sink->revise)
        sink->revise(sink->context, batch, sample, details->frames_are_offsets);
    return true;
}

static struct pg_error *resolve(struct pipeline *pipeline, struct pg_chunk *chunk)
{
    struct pg_batch *batch = &chunk->batch;
    size_t kept = 0, event = 0;
    pg_spaces_start_batch(pipeline->spaces);
    for (size_t i = 0;; i++) {
        for (; event < chunk->events.count && chunk->events.items[event].samples_before == i; event++)
            PG_TRY(pg_spaces_apply(pipeline->spaces, &chunk->events.items[event], pipeline->stats));
        if (i == batch->samples.count)
            break;
        struct pg_sample *sample = &batch->samples.items[i];
        if (!admit(pipeline, batch, sample, &chunk->details.items[i]))
            continue;
        if (!pipeline->any_sample)
            pipeline->has_stacks = sample->frame_count != 0;
        pipeline->any_sample = true;
        if (kept != i) {
            batch->samples.items[kept] = *sample;
            chunk->details.items[kept] = chunk->details.items[i];
        }
        kept++;
    }
    pipeline->stats->samples += kept;
    batch->samples.count = kept;
    batch->has_stacks = pipeline->has_stacks;
    return NULL;
}

static struct pg_error *use_turn(struct pipeline *pipeline, struct pg_chunk *chunk)
{
    add_stats(pipeline, chunk);
    if (chunk->refusal)
        return pg_error_new(PG_ERROR_BAD_INPUT, "%s: line %" PRIu64 ": %s", pipeline->source->name, pipeline->lines,
                            chunk->refusal);
    PG_TRY(resolve(pipeline, chunk));
    const struct pg_sink *sink = pipeline->spaces->sink;
    if (sink->progress)
        sink->progress(sink->context, chunk->progress, pipeline->source->size);
    return NULL;
}

/* False if a worker has failed. */
static bool await_turn(struct pipeline *pipeline, uint64_t number)
{
    pthread_mutex_lock(&pipeline->turn_lock);
    while (pipeline->turn != number && !pipeline->failed)
        pthread_cond_wait(&pipeline->turn_over, &pipeline->turn_lock);
    pthread_mutex_unlock(&pipeline->turn_lock);
    return !pipeline->failed;
}

static void end_turn(struct pipeline *pipeline, bool failed)
{
    pthread_mutex_lock(&pipeline->turn_lock);
    if (failed)
        pipeline->failed = true;
    else
        pipeline->turn++;
    pthread_mutex_unlock(&pipeline->turn_lock);
    pthread_cond_broadcast(&pipeline->turn_over);
}

/* A batch's flags hold for all its samples, so the sink gets a new batch wherever they change. */
static struct pg_error *deliver(const struct worker *worker)
{
    const struct pg_sink *sink = worker->pipeline->spaces->sink;
    const struct pg_chunk *chunk = &worker->chunk;
    const struct pg_sample_details *details = chunk->details.items;
    for (size_t first = 0, end = 0; first < chunk->batch.samples.count; first = end) {
        struct pg_batch part = chunk->batch;
        part.frames_are_offsets = details[first].frames_are_offsets;
        part.unmapped = details[first].unmapped;
        while (end < part.samples.count && details[end].frames_are_offsets == part.frames_are_offsets &&
               details[end].unmapped == part.unmapped)
            end++;
        part.samples.items += first;
        part.samples.count = end - first;
        PG_TRY(sink->consume(sink->context, worker->index, &part));
    }
    return NULL;
}

static struct pg_error *process_chunks(void *context)
{
    struct worker *worker = context;
    struct pipeline *pipeline = worker->pipeline;
    for (;;) {
        /* An error waits for its turn too, so that the first one in the recording is reported. */
        struct pg_error *error = pg_guard(prepare, worker);
        if (worker->idle || !await_turn(pipeline, worker->number)) {
            pg_error_destroy(error);
            return NULL;
        }
        PG_TRY(error);
        PG_TRY(use_turn(pipeline, &worker->chunk));
        end_turn(pipeline, false);
        PG_TRY(deliver(worker));
    }
}

static struct pg_error *work(void *context, size_t index)
{
    struct worker worker = {.pipeline = context, .index = (unsigned)index};
    struct pg_error *error = pg_guard(process_chunks, &worker);
    if (error)
        end_turn(worker.pipeline, true);
    struct pg_chunk *chunk = &worker.chunk;
    free(chunk->bytes.items);
    free(chunk->details.items);
    free(chunk->events.items);
    free(chunk->events_without_branches.items);
    free(chunk->batch.samples.items);
    free(chunk->batch.branches.items);
    free(chunk->batch.frames.items);
    free(chunk->batch.images.items);
    return error;
}

struct pg_error *pg_check_expansion(const char *name, uint64_t expanded, uint64_t stored)
{
    enum { ALWAYS_ALLOWED = 256 << 20, MAX_RATIO = 4096 };
    if (expanded <= ALWAYS_ALLOWED || expanded / MAX_RATIO <= stored)
        return NULL;
    return pg_error_new(PG_ERROR_UNSUPPORTED,
                        "%s: the compressed data grows beyond the limit of 4096 times its size\n"
                        "if it is a real recording, decompress it first, or record without -z",
                        name);
}

struct pg_error *pg_pipeline_run(const struct pg_chunk_source *source, struct pg_spaces *spaces,
                                 struct pg_recording_stats *stats)
{
    struct pipeline pipeline = {
        .source = source,
        .spaces = spaces,
        .stats = stats,
        .take_lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_over = PTHREAD_COND_INITIALIZER,
    };
    unsigned threads = PG_MAX(spaces->options->threads, 1);
    struct pg_error *error = pg_parallel(threads, threads, work, &pipeline);
    pthread_cond_destroy(&pipeline.turn_over);
    pthread_mutex_destroy(&pipeline.turn_lock);
    pthread_mutex_destroy(&pipeline.take_lock);
    return error;
}
