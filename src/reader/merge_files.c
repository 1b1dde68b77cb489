#include "reader/merge_files.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/threads.h"
#include "profile/merge.h"
#include "profile/merge_kinds.h"
#include "reader/reader.h"

/* Adding is serial and takes about a third of the time, so more readers would only hold more memory. */
enum { LARGEST_BATCH = 8 };

/* A profile takes several times its file's size in memory, so a batch ends once its files have this many bytes. */
enum { BATCH_BYTES = 64 << 20 };

struct loaded_input {
    const struct pg_merge_input *input;
    struct pg_profile profile;
    bool states_kind;
};

struct input_batch {
    struct loaded_input items[LARGEST_BATCH];
    size_t count;
};

struct merge_job {
    struct pg_profile *profile;
    struct pg_merger *merger;
    pg_warnings *warnings;
    struct input_batch *adding, *reading;
    struct pg_merged_kind merged;
};

static struct pg_error *add_batch(struct merge_job *job)
{
    PG_EACH (loaded, job->adding) {
        PG_TRY(pg_merged_kind_add(&job->merged, loaded->profile.kind, loaded->states_kind, loaded->input->path,
                                  job->warnings));
        job->profile->kind = job->merged.kind;
        PG_AUTO_FREE struct pg_conflicts conflicts = {0};
        pg_merger_take(job->merger, &loaded->profile, loaded->input->weight, &conflicts);
        pg_profile_deinit(&loaded->profile);
        if (conflicts.count)
            pg_warn(job->warnings,
                    "%s: checksum mismatch with an earlier input in %" PRIu64 " function%s, such as %.*s\n"
                    "their counts were left out; merge only profiles of the same source code",
                    loaded->input->path, conflicts.count, conflicts.count == 1 ? "" : "s",
                    PG_STR_ARGS(pg_buffer_str(&conflicts.first)));
    }
    return NULL;
}

/* One thread adds the last batch while the others read the next. */
static struct pg_error *work(void *context, size_t index)
{
    struct merge_job *job = context;
    if (!index)
        return add_batch(job);
    struct loaded_input *loaded = &job->reading->items[index - 1];
    PG_AUTO_FREE struct pg_profile_file file = {0};
    struct pg_error *error = pg_profile_read_file(&loaded->profile, loaded->input->path, &file);
    loaded->states_kind = file.states_kind || loaded->input->flow_sensitive;
    if (!file.states_kind)
        loaded->profile.kind.flow_sensitive = loaded->input->flow_sensitive;
    return error;
}

static void fill_batch(struct input_batch *batch, const struct pg_merge_input *inputs, size_t most)
{
    off_t bytes = 0;
    for (batch->count = 0; batch->count < most && bytes < BATCH_BYTES; batch->count++) {
        const struct pg_merge_input *input = batch->items[batch->count].input = &inputs[batch->count];
        struct stat status;
        bytes += stat(input->path, &status) == 0 ? status.st_size : 0;
    }
}

struct pg_error *pg_merge_files(struct pg_profile *profile, const struct pg_merge_input *inputs, size_t count,
                                unsigned threads, pg_warnings *warnings)
{
    PG_AUTO_MERGER struct pg_merger merger = {0};
    pg_merger_init(&merger, profile);
    struct input_batch batches[2] = {0};
    struct merge_job job = {
        .profile = profile, .merger = &merger, .warnings = warnings, .adding = &batches[0], .reading = &batches[1]};
    size_t batch_size = PG_MIN(2 * threads - 1, LARGEST_BATCH);
    struct pg_error *error = NULL;
    for (size_t next = 0; !error && (next < count || job.reading->count);) {
        struct input_batch *emptied = job.adding;
        job.adding = job.reading;
        job.reading = emptied;
        fill_batch(emptied, inputs + next, PG_MIN(batch_size, count - next));
        next += emptied->count;
        error = pg_parallel(threads, 1 + job.reading->count, work, &job);
    }
    for (size_t i = 0; i < PG_LENGTH(batches); i++)
        PG_EACH (loaded, &batches[i])
            pg_profile_deinit(&loaded->profile);
    return error;
}
