#include "perf/pipeline.h"

#include <inttypes.h>

#include "base/count.h"
#include "base/lock.h"
#include "base/threads.h"
#include "perf/spaces/resolve.h"
#include "perf/stored_file.h"

struct pipeline {
    const struct pg_chunk_source *source;
    const struct pg_sink *sink;
    struct pg_turn_sequence resolving, revising;
    pthread_mutex_t sink_lock; /* keeps the sink's `place` and `revise` apart */

    /* Only the step that resolves uses these. */
    struct pg_spaces *spaces;
    struct pg_recording_stats *stats;
    uint64_t lines, chunks_to_revise;
    bool any_sample, has_stacks;
};

struct chunk_job {
    struct pg_stepped_job job;
    struct pipeline *pipeline;
    struct pg_chunk chunk;
    pg_space_views views;
    size_t applied_events;
    struct pg_turn revising_turn; /* zeroed if no sample can need revising */
    pg_u32s samples_to_revise;
};

/* The steps follow in reverse, since each names the next. */

/* A batch's flags hold for all its samples, so the sink gets a new batch wherever they change. */
static struct pg_error *deliver(void *context, unsigned worker, struct pg_stepped_job *job)
{
    const struct pg_sink *sink = ((struct pipeline *)context)->sink;
    const struct pg_chunk *chunk = &((struct chunk_job *)job)->chunk;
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
        PG_TRY(sink->consume(sink->context, worker, &part));
    }
    return NULL;
}

static struct pg_error *revise(void *context, unsigned worker, struct pg_stepped_job *job)
{
    (void)worker;
    struct pipeline *pipeline = context;
    struct chunk_job *own = (struct chunk_job *)job;
    struct pg_batch *batch = &own->chunk.batch;
    PG_HOLD_LOCK(&pipeline->sink_lock);
    PG_EACH (index, &own->samples_to_revise)
        pipeline->sink->revise(pipeline->sink->context, batch, &batch->samples.items[*index],
                               own->chunk.details.items[*index].frames_are_offsets);
    pg_step_continue(job, deliver);
    return NULL;
}

static struct pg_error *attach(void *context, unsigned worker, struct pg_stepped_job *job)
{
    struct chunk_job *own = (struct chunk_job *)job;
    struct pg_chunk *chunk = &own->chunk;
    struct pg_batch *batch = &chunk->batch;
    if (chunk->file)
        pg_stored_file_release(chunk->file, chunk->offset, chunk->end);
    for (size_t i = 0; i < batch->samples.count; i++)
        pg_space_view_give_images(&own->views.items[chunk->details.items[i].view], batch, &batch->samples.items[i]);
    if (!own->revising_turn.sequence)
        return deliver(context, worker, job);

    for (uint32_t i = 0; i < batch->samples.count; i++)
        if (pg_sample_has_copy(batch, &batch->samples.items[i]))
            pg_vec_push(&own->samples_to_revise, i);
    pg_step_continue_in_turn(job, revise, own->revising_turn);
    return NULL;
}

static void add_stats(struct pipeline *pipeline, const struct pg_chunk *chunk)
{
    struct pg_recording_stats *stats = pipeline->stats;
    if (chunk->stats.malformed && !stats->malformed)
        stats->first_malformed = pipeline->lines + chunk->stats.first_malformed;
    pipeline->lines += chunk->lines;
    stats->bytes += chunk->bytes.size;
    stats->malformed += chunk->stats.malformed;
    stats->broken_records += chunk->stats.broken_records;
    stats->without_branches += chunk->stats.without_branches;
    pg_count_add(&stats->other_event, chunk->stats.other_event);
    pg_count_add(&stats->lost, chunk->stats.lost);
    stats->cut |= chunk->stats.cut;
    PG_EACH (event, &chunk->events_without_branches)
        pg_event_choice_note_without_branches(pipeline->source->choice, *event);
}

static struct pg_error *apply_events_before(struct chunk_job *own, size_t sample)
{
    const pg_process_events *events = &own->chunk.events;
    while (own->applied_events < events->count && events->items[own->applied_events].samples_before == sample) {
        PG_HOLD_LOCK(&own->pipeline->sink_lock);
        PG_TRY(pg_spaces_apply(own->pipeline->spaces, &events->items[own->applied_events++], own->pipeline->stats));
    }
    return NULL;
}

/* Gives the sample its view, or counts why it is left out and returns false. */
static bool admit(struct chunk_job *own, const struct pg_sample *sample, struct pg_sample_details *details)
{
    struct pipeline *pipeline = own->pipeline;
    struct pg_event_choice *choice = pipeline->source->choice;
    if (choice && !pg_event_choice_admits(choice, details->event)) {
        pg_count_add(&pipeline->stats->other_event, sample->repeats);
        return false;
    }
    if (!pg_spaces_resolve(pipeline->spaces, &own->chunk.batch, sample, details, &own->views, pipeline->stats)) {
        pg_count_add(&pipeline->stats->other_process, sample->repeats);
        return false;
    }
    return true;
}

static struct pg_error *resolve_samples(struct pipeline *pipeline, struct chunk_job *own)
{
    struct pg_batch *batch = &own->chunk.batch;
    struct pg_sample_details *details = own->chunk.details.items;
    size_t kept = 0;
    pg_spaces_start_chunk(pipeline->spaces);
    for (size_t i = 0; i < batch->samples.count; i++) {
        PG_TRY(apply_events_before(own, i));
        if (!admit(own, &batch->samples.items[i], &details[i]))
            continue;
        if (kept != i) {
            batch->samples.items[kept] = batch->samples.items[i];
            details[kept] = details[i];
        }
        kept++;
    }
    PG_TRY(apply_events_before(own, batch->samples.count));
    batch->samples.count = kept;
    pipeline->stats->samples += kept;
    if (kept && !pipeline->any_sample) {
        pipeline->any_sample = true;
        pipeline->has_stacks = batch->samples.items[0].frame_count != 0;
    }
    batch->has_stacks = pipeline->has_stacks && !batch->single_branches && !batch->only_addresses;
    return NULL;
}

static struct pg_error *resolve(void *context, unsigned worker, struct pg_stepped_job *job)
{
    (void)worker;
    struct pipeline *pipeline = context;
    struct chunk_job *own = (struct chunk_job *)job;
    const struct pg_chunk *chunk = &own->chunk;
    const struct pg_sink *sink = pipeline->sink;
    add_stats(pipeline, chunk);
    if (chunk->refusal && !chunk->lines)
        return pg_error_new(PG_ERROR_BAD_INPUT, "%s: %s", chunk->name, chunk->refusal);
    if (chunk->refusal)
        return pg_error_new(PG_ERROR_BAD_INPUT, "%s: line %" PRIu64 ": %s", chunk->name, pipeline->lines,
                            chunk->refusal);
    PG_TRY(resolve_samples(pipeline, own));
    if (sink->progress)
        sink->progress(sink->context, chunk->progress, pipeline->source->size);
    if (sink->revise && pipeline->spaces->any_copy)
        own->revising_turn = (struct pg_turn){&pipeline->revising, pipeline->chunks_to_revise++};
    pg_step_continue(job, attach);
    return NULL;
}

static struct pg_error *parse(void *context, unsigned worker, struct pg_stepped_job *job)
{
    (void)worker;
    struct pipeline *pipeline = context;
    pg_step_continue_in_turn(job, resolve, (struct pg_turn){&pipeline->resolving, job->number});
    struct pg_chunk *chunk = &((struct chunk_job *)job)->chunk;
    return chunk->is_parsed ? NULL : pipeline->source->parse(pipeline->source->context, chunk);
}

static struct pg_error *take(void *context, unsigned worker, struct pg_stepped_job *job)
{
    (void)worker;
    const struct pg_chunk_source *source = ((struct pipeline *)context)->source;
    struct pg_chunk *chunk = &((struct chunk_job *)job)->chunk;
    PG_TRY(source->take(source->context, job->number, chunk));
    job->is_last = chunk->last;
    pg_step_continue(job, parse);
    return NULL;
}

/* Forgets the chunk that the job's memory last held. */
static struct pg_error *start(void *context, unsigned worker, struct pg_stepped_job *job)
{
    (void)worker;
    struct chunk_job *own = (struct chunk_job *)job;
    struct pg_chunk *chunk = &own->chunk;
    struct pg_batch *batch = &chunk->batch;
    batch->samples.count = batch->branches.count = batch->frames.count = batch->images.count = 0;
    chunk->buffer.count = chunk->details.count = chunk->events.count = chunk->events_without_branches.count = 0;
    const struct pg_recording_options *options = ((struct pipeline *)context)->spaces->options;
    batch->only_addresses = options->use != PG_USE_BRANCHES;
    batch->single_branches = options->single_branches && !batch->only_addresses;
    batch->has_prefixes = false;
    chunk->file = NULL;
    chunk->is_parsed = false;
    chunk->lines = 0;
    chunk->refusal = NULL;
    chunk->last = false;
    chunk->stats = (struct pg_recording_stats){0};
    own->views.count = own->samples_to_revise.count = own->applied_events = 0;
    own->revising_turn = (struct pg_turn){0};
    own->pipeline = context;

    const struct pg_chunk_source *source = own->pipeline->source;
    pg_step_continue_in_turn(job, take, source->turn_of(source->context, job->number));
    return NULL;
}

static void deinit_job(struct pg_stepped_job *job)
{
    struct chunk_job *own = (struct chunk_job *)job;
    pg_chunk_deinit(&own->chunk);
    free(own->views.items);
    free(own->samples_to_revise.items);
}

struct pg_error *pg_pipeline_run(const struct pg_chunk_source *source, struct pg_spaces *spaces,
                                 struct pg_recording_stats *stats)
{
    struct pipeline pipeline = {
        .source = source,
        .sink = spaces->sink,
        .sink_lock = PTHREAD_MUTEX_INITIALIZER,
        .spaces = spaces,
        .stats = stats,
    };
    struct pg_schedule plan = {
        .context = &pipeline,
        .threads = spaces->options->threads,
        .job_count = source->chunk_count,
        .job_size = sizeof(struct chunk_job),
        .first_step = start,
        .deinit = deinit_job,
    };
    struct pg_error *error = pg_schedule_run(&plan);
    pthread_mutex_destroy(&pipeline.sink_lock);
    return error;
}
