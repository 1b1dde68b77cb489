#include "reader/merge_files.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/threads.h"
#include "os/input.h"
#include "profile/versions.h"
#include "reader/reader.h"

/* Adding is serial and takes about a third of the time, so more readers would only hold more memory. */
enum { LARGEST_BATCH = 8 };

/* A profile takes several times its file's size in memory, so a batch ends once its files have this many bytes. */
enum { BATCH_BYTES = 64 << 20 };

struct loaded_input {
    size_t index;
    struct pg_profile profile;
    bool states_kind;
    pg_version_list versions;     /* in the first pass */
    struct pg_conflicts outdated; /* in the second */
};

struct input_batch {
    struct loaded_input items[LARGEST_BATCH];
    size_t count;
};

/* The first pass adds the inputs up until it meets a function that has changed, and from then on only notes the
 * versions. In that case a second pass adds up all inputs again, without their outdated functions. */
struct merge_job {
    const struct pg_merge_input *inputs;
    size_t input_count;
    pg_buffer *piped; /* by input: the bytes of one that cannot be read twice */
    struct pg_profile *profile;
    struct pg_merger merger;
    pg_warnings *warnings;
    struct input_batch batches[2], *adding, *reading;
    struct pg_merged_kind merged;
    struct pg_versions versions;
    bool has_outdated, is_second_pass;
};

static void loaded_input_deinit(struct loaded_input *loaded)
{
    pg_profile_deinit(&loaded->profile);
    free(loaded->versions.items);
    free(loaded->outdated.first.items);
    *loaded = (struct loaded_input){0};
}

static void merge_job_deinit(struct merge_job *job)
{
    pg_merger_finish(&job->merger);
    for (size_t i = 0; i < PG_LENGTH(job->batches); i++)
        PG_EACH (loaded, &job->batches[i])
            loaded_input_deinit(loaded);
    for (size_t i = 0; job->piped && i < job->input_count; i++)
        free(job->piped[i].items);
    free(job->piped);
    pg_versions_deinit(&job->versions);
}

static void warn_of_mismatch(pg_warnings *warnings, const char *path, const struct pg_conflicts *conflicts,
                             const char *other_input, const char *outcome)
{
    if (conflicts->count)
        pg_warn(warnings, "%s: checksum mismatch with %s input in %" PRIu64 " function%s, such as %.*s\n%s", path,
                other_input, conflicts->count, conflicts->count == 1 ? "" : "s",
                PG_STR_ARGS(pg_buffer_str(&conflicts->first)), outcome);
}

static void add_input(struct merge_job *job, struct loaded_input *loaded)
{
    const struct pg_merge_input *input = &job->inputs[loaded->index];
    PG_AUTO_FREE struct pg_conflicts conflicts = {0};
    job->profile->kind = job->merged.kind;
    pg_merger_take(&job->merger, &loaded->profile, input->divisor > 1 ? 1 : input->weight, &conflicts);
    warn_of_mismatch(job->warnings, input->path, &loaded->outdated, "a later",
                     "they have changed, and only the later version is kept; name the newest profile last");
    warn_of_mismatch(job->warnings, input->path, &conflicts, "an earlier",
                     "these counts were left out, since they lack the checksum that the function has elsewhere");
}

static struct pg_error *add_batch(struct merge_job *job)
{
    PG_EACH (loaded, job->adding) {
        if (!job->is_second_pass) {
            PG_TRY(pg_merged_kind_add(&job->merged, loaded->profile.kind, loaded->states_kind,
                                      job->inputs[loaded->index].path, job->warnings));
            job->has_outdated |= pg_versions_update(&job->versions, &loaded->versions);
        }
        if (job->is_second_pass || !job->has_outdated)
            add_input(job, loaded);
        loaded_input_deinit(loaded);
    }
    return NULL;
}

static struct pg_error *decode_input(struct merge_job *job, struct loaded_input *loaded, struct pg_profile_file *file)
{
    const char *path = job->inputs[loaded->index].path;
    pg_buffer *piped = &job->piped[loaded->index];
    struct stat status;
    if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        return pg_profile_read_file(&loaded->profile, path, file);
    if (!job->is_second_pass)
        PG_TRY(pg_input_load(path, piped));
    return pg_profile_decode(&loaded->profile, pg_buffer_str(piped), path, file);
}

static struct pg_error *read_input(struct merge_job *job, struct loaded_input *loaded)
{
    const struct pg_merge_input *input = &job->inputs[loaded->index];
    PG_AUTO_FREE struct pg_profile_file file = {0};
    PG_TRY(decode_input(job, loaded, &file));
    loaded->states_kind = file.states_kind || input->flow_sensitive;
    if (!file.states_kind)
        loaded->profile.kind.flow_sensitive = input->flow_sensitive;
    if (input->change)
        PG_TRY(input->change->apply(input->change->context, loaded->index, &loaded->profile));
    if (input->divisor > 1)
        pg_profile_scale(&loaded->profile, input->weight, input->divisor);
    if (job->is_second_pass)
        pg_versions_remove_outdated(&job->versions, &loaded->profile, loaded->index, &loaded->outdated);
    else if (job->input_count > 1)
        pg_versions_list(&loaded->profile, loaded->index, &loaded->versions);
    return NULL;
}

/* One thread adds the last batch while the others read the next. */
static struct pg_error *work(void *context, size_t index)
{
    struct merge_job *job = context;
    return index ? read_input(job, &job->reading->items[index - 1]) : add_batch(job);
}

static void fill_batch(struct input_batch *batch, const struct pg_merge_input *inputs, size_t first, size_t most)
{
    off_t bytes = 0;
    for (batch->count = 0; batch->count < most && bytes < BATCH_BYTES; batch->count++) {
        size_t index = batch->items[batch->count].index = first + batch->count;
        struct stat status;
        bytes += stat(inputs[index].path, &status) == 0 ? status.st_size : 0;
    }
}

static struct pg_error *run_pass(struct merge_job *job, unsigned threads)
{
    size_t batch_size = PG_MIN(2 * threads - 1, LARGEST_BATCH);
    pg_merger_init(&job->merger, job->profile);
    for (size_t next = 0; next < job->input_count || job->reading->count;) {
        struct input_batch *emptied = job->adding;
        job->adding = job->reading;
        job->reading = emptied;
        fill_batch(emptied, job->inputs, next, PG_MIN(batch_size, job->input_count - next));
        next += emptied->count;
        PG_TRY(pg_parallel(threads, 1 + job->reading->count, work, job));
    }
    pg_merger_finish(&job->merger);
    return NULL;
}

struct pg_error *pg_merge_files(struct pg_profile *profile, const struct pg_merge_input *inputs, size_t count,
                                unsigned threads, pg_warnings *warnings)
{
    PG_CLEANUP(merge_job_deinit) struct merge_job job = {
        .inputs = inputs, .input_count = count, .profile = profile, .warnings = warnings};
    job.adding = &job.batches[0];
    job.reading = &job.batches[1];
    job.piped = pg_alloc(count, sizeof *job.piped);
    for (size_t i = 0; i < count; i++)
        threads = inputs[i].change ? 1 : threads;
    PG_TRY(run_pass(&job, threads));
    if (!job.has_outdated)
        return NULL;
    pg_profile_deinit(profile);
    job.is_second_pass = true;
    return run_pass(&job, threads);
}
