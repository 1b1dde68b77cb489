/* Only a record's header says where the next record starts, so nothing certain is known about the middle of a file.
 * Each thread therefore guesses where the first record of its block starts, and walks on from there. The blocks are
 * then joined in order. One whose guess is not where the block before it ended is walked again from the right place,
 * so a wrong guess costs time but never changes the result.
 *
 * perf record -z writes each file as one zstd frame, which can only be expanded from its start. Such files are surveyed
 * side by side, each by one thread. */
#include "perf/data/survey.h"

#include <stdatomic.h>

#include "base/threads.h"

/* Each step of a walk waits for memory, so one job walks several blocks side by side. */
enum { BLOCKS_PER_JOB = 8 };

/* A guess is an offset from which so many records with likely types follow one another. */
enum { CONFIRMING_RECORDS = 4, LAST_LIKELY_TYPE = 127 };

/* The records that start in a range of the file. */
struct record_block {
    uint64_t end;
    uint64_t first;     /* where the walk began */
    uint64_t position;  /* of the next record */
    uint64_t chunk_end; /* the same, except that it leaves out trace data that goes beyond the block */
    bool is_stuck;      /* the next record is not plain */
    pg_u64s notable;    /* offsets */
};

struct survey_job {
    struct pg_stepped_job job;
    struct pg_data_input *file;
    atomic_bool *file_is_stuck;
    uint64_t start, end;
    struct pg_str bytes; /* from `start` to beyond the last record that starts before `end` */
    pg_buffer room;
    struct record_block blocks[BLOCKS_PER_JOB];
};

struct survey {
    struct pg_data_files *files;
    size_t block_size;
    uint64_t *first_jobs; /* the number of each file's first job, and then the number of jobs */
    atomic_bool *stuck;   /* by file: its plain records have ended */
};

static bool is_notable(const struct pg_data_input *file, const struct pg_data_record *record)
{
    switch (record->type) {
    case PERF_RECORD_ITRACE_START:
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
    case PG_RECORD_AUXTRACE_INFO:
    case PG_RECORD_AUXTRACE:
    case PG_RECORD_TIME_CONV: return file->wants_traces;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
    case PG_RECORD_ATTR:
    case PG_RECORD_EVENT_TYPE:
    case PG_RECORD_BUILD_ID:
    case PG_RECORD_EVENT_UPDATE:
    case PG_RECORD_FEATURE: return true;
    default: return false;
    }
}

static void keep_if_notable(struct pg_data_input *file, const struct pg_data_record *record, uint64_t offset)
{
    if (!is_notable(file, record) || record->type == PG_RECORD_AUXTRACE)
        return;
    struct perf_event_header header = {record->type, record->misc, (uint16_t)record->stored_size};
    pg_buffer_u64(&file->notable, offset);
    pg_vec_append(&file->notable, &header, sizeof header);
    pg_buffer_put(&file->notable, record->body);
}

bool pg_data_notable_cut(struct pg_str *rest, struct pg_data_record *ret, uint64_t *ret_offset)
{
    if (!rest->size)
        return false;
    memcpy(ret_offset, rest->data, sizeof *ret_offset);
    *rest = pg_str_from(*rest, sizeof *ret_offset);
    return pg_data_record_cut(rest, ret);
}

static struct pg_str bytes_from(const struct survey_job *job, uint64_t offset)
{
    return pg_str_from(job->bytes, PG_MIN(offset - job->start, job->bytes.size));
}

static bool looks_like_records(struct pg_str bytes)
{
    struct pg_data_record record;
    for (int i = 0; i < CONFIRMING_RECORDS && bytes.size; i++)
        if (!pg_data_record_cut(&bytes, &record) || !record.type || record.type > LAST_LIKELY_TYPE)
            return false;
    return true;
}

/* Returns `end` if nothing looks like a record. */
static uint64_t guess_first_record(const struct survey_job *job, uint64_t start, uint64_t end)
{
    for (uint64_t offset = start; offset < PG_MIN(end, start + PG_LONGEST_RECORD); offset++)
        if (looks_like_records(bytes_from(job, offset)))
            return offset;
    return end;
}

static void start_walk(struct record_block *block, uint64_t first)
{
    block->first = block->position = block->chunk_end = first;
    block->is_stuck = false;
    block->notable.count = 0;
}

/* Passes one record. False if the walk is over. */
static inline bool walk_on(const struct survey_job *job, struct record_block *block)
{
    if (block->position >= block->end || block->is_stuck)
        return false;
    struct pg_data_record record;
    if (!pg_data_record_peek(bytes_from(job, block->position), &record) || pg_data_record_is_compressed(&record) ||
        record.stored_size > job->file->end - block->position) {
        block->is_stuck = true;
        return false;
    }
    if (is_notable(job->file, &record))
        pg_vec_push(&block->notable, block->position);
    block->position += record.stored_size;
    if (block->position <= block->end || record.stored_size <= PG_LONGEST_RECORD)
        block->chunk_end = block->position;
    __builtin_prefetch(bytes_from(job, block->position).data);
    return true;
}

static struct pg_error *release_pages(void *context, unsigned worker, struct pg_stepped_job *job)
{
    (void)context, (void)worker;
    const struct survey_job *own = (struct survey_job *)job;
    pg_stored_file_release(&own->file->stored, own->start, own->end);
    return NULL;
}

static struct pg_error *join_blocks(void *context, unsigned worker, struct pg_stepped_job *job)
{
    (void)context, (void)worker;
    struct survey_job *own = (struct survey_job *)job;
    struct pg_data_input *file = own->file;
    for (struct record_block *block = own->blocks; block < own->blocks + BLOCKS_PER_JOB && !*own->file_is_stuck;
         block++) {
        if (block->first != file->plain_end)
            for (start_walk(block, file->plain_end); walk_on(own, block);)
                ;
        if (block->chunk_end > block->first)
            pg_vec_push(&file->plain_chunks, (struct pg_data_extent){block->first, block->chunk_end});
        PG_EACH (offset, &block->notable) {
            struct pg_data_record record;
            if (!pg_data_record_peek(bytes_from(own, *offset), &record))
                continue;
            keep_if_notable(file, &record, *offset);
            pg_data_note_trace(&file->traces, &record, *offset, file->end);
        }
        file->plain_end = block->position;
        if (block->is_stuck)
            *own->file_is_stuck = true;
    }
    pg_step_continue(job, release_pages);
    return NULL;
}

static struct pg_error *walk_blocks(void *context, unsigned worker, struct pg_stepped_job *job)
{
    (void)worker;
    const struct survey *survey = context;
    struct survey_job *own = (struct survey_job *)job;
    size_t index, job_size = BLOCKS_PER_JOB * survey->block_size;
    PG_PARTITION(index, survey->files->all.count, survey->first_jobs[index + 1] <= job->number);
    uint64_t turn = job->number - survey->first_jobs[index];
    struct pg_data_input *file = own->file = &survey->files->all.items[index];
    own->file_is_stuck = &survey->stuck[index];
    own->start = file->start + turn * job_size;
    own->end = PG_MIN(own->start + job_size, file->end);
    pg_step_continue_in_turn(job, join_blocks, (struct pg_turn){&file->sequence, turn});
    if (*own->file_is_stuck)
        return NULL;

    size_t size = PG_MIN(job_size + PG_LONGEST_RECORD, file->end - own->start);
    PG_TRY(pg_stored_file_read(&file->stored, own->start, size, &own->room, &own->bytes));
    for (size_t i = 0; i < BLOCKS_PER_JOB; i++) {
        uint64_t start = own->start + i * survey->block_size;
        own->blocks[i].end = PG_MIN(start + survey->block_size, file->end);
        start_walk(&own->blocks[i], guess_first_record(own, start, own->blocks[i].end));
    }
    for (bool any_moved = true; any_moved;) {
        any_moved = false;
        for (size_t i = 0; i < BLOCKS_PER_JOB; i++)
            any_moved |= walk_on(own, &own->blocks[i]);
    }
    return NULL;
}

static void deinit_job(struct pg_stepped_job *job)
{
    struct survey_job *own = (struct survey_job *)job;
    free(own->room.items);
    for (size_t i = 0; i < BLOCKS_PER_JOB; i++)
        free(own->blocks[i].notable.items);
}

static struct pg_error *survey_stream(void *context, size_t index)
{
    const struct survey *survey = context;
    struct pg_data_input *file = &survey->files->all.items[index];
    PG_AUTO_FREE pg_buffer bytes = {0};
    file->stream.traces = file->wants_traces ? &file->traces : NULL;
    for (;;) {
        uint64_t start = file->stream.position;
        PG_TRY(pg_data_stream_next(&file->stream, survey->block_size, &bytes));
        if (!bytes.count)
            break;
        pg_vec_push(&file->stream_chunks, (struct pg_data_extent){start, file->stream.position});
        struct pg_str rest = pg_buffer_str(&bytes);
        for (struct pg_data_record record; pg_data_record_cut(&rest, &record);)
            keep_if_notable(file, &record, file->stream.position);
    }
    file->cut |= file->stream.cut;
    pg_data_file_rewind(file);
    return NULL;
}

struct pg_error *pg_data_survey_plain(struct pg_data_files *files, const struct pg_recording_options *options)
{
    size_t count = files->all.count, job_size = BLOCKS_PER_JOB * pg_chunk_size(options);
    PG_AUTO_FREE uint64_t *first_jobs = pg_alloc(count + 1, sizeof *first_jobs);
    PG_AUTO_FREE atomic_bool *stuck = pg_alloc(count, sizeof *stuck);
    for (size_t i = 0; i < count; i++) {
        struct pg_data_input *file = &files->all.items[i];
        file->plain_end = file->start;
        first_jobs[i + 1] = first_jobs[i] + (file->end - file->start + job_size - 1) / job_size;
    }
    struct survey survey = {files, pg_chunk_size(options), first_jobs, stuck};
    struct pg_schedule plan = {
        .context = &survey,
        .threads = options->threads,
        .job_count = first_jobs[count],
        .job_size = sizeof(struct survey_job),
        .first_step = walk_blocks,
        .deinit = deinit_job,
    };
    PG_TRY(pg_schedule_run(&plan));
    PG_EACH (file, &files->all)
        pg_data_file_rewind(file);
    return NULL;
}

struct pg_error *pg_data_survey_streams(struct pg_data_files *files, size_t count,
                                        const struct pg_recording_options *options)
{
    struct survey survey = {.files = files, .block_size = pg_chunk_size(options)};
    return pg_parallel(PG_MAX(options->threads, 1), count, survey_stream, &survey);
}
