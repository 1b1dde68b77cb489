#include "store/tidy.h"

#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/sort.h"
#include "store/series.h"
#include "store/tree.h"

enum { BLOCK_SIZE = 4096, DRAFT_LIFETIME = 60 * 60 };

struct tidied_file {
    char *path;
    uint64_t end, size;
    size_t build, series; /* indexes of the directories that hold it */
};

/* The directory of a build or a series. */
struct tidied_directory {
    char *path;
    uint64_t size; /* with that of a build's copy of the code */
    size_t files;  /* intervals and days in and below it */
};

/* One pass over a store. */
struct tidying {
    const char *store;
    uint64_t now;
    uint64_t oldest_kept; /* files that end before this time are removed */
    uint64_t first_open;  /* the first day, counted from 1970, whose intervals are not added up */
    pg_warnings *warnings;
    PG_VEC(struct tidied_file) files;
    PG_VEC(struct tidied_directory) directories;
    uint64_t size;
};

static void tidying_deinit(struct tidying *tidying)
{
    PG_EACH (file, &tidying->files)
        free(file->path);
    free(tidying->files.items);
    PG_EACH (directory, &tidying->directories)
        free(directory->path);
    free(tidying->directories.items);
}

static void note(const struct tidying *tidying, struct pg_error *error)
{
    PG_CLEANUP(pg_error_destroy_variable) struct pg_error *owned = error;
    if (error)
        pg_warnings_add(tidying->warnings, pg_error_copy(owned));
}

static bool remove_file(const struct tidying *tidying, const char *path)
{
    bool is_gone = unlink(path) == 0 || errno == ENOENT;
    if (!is_gone)
        note(tidying, pg_error_system(errno, "remove", path));
    return is_gone;
}

/* The sum of one origin's files of one day. */
struct day_sum {
    struct pg_store_header header;
    struct pg_store_counts counts;
    pg_sorted_strings parts;
};

struct day_job {
    uint64_t day;
    PG_VEC(struct day_sum) sums;
    pg_sorted_strings superseded;
};

static void day_job_clear(void *context)
{
    struct day_job *job = context;
    PG_EACH (sum, &job->sums) {
        pg_store_header_deinit(&sum->header);
        pg_store_counts_deinit(&sum->counts);
        pg_sorted_strings_deinit(&sum->parts);
    }
    free(job->sums.items);
    pg_sorted_strings_deinit(&job->superseded);
    *job = (struct day_job){.day = job->day};
}

static bool is_of_the_day(void *context, uint64_t end)
{
    return end / PG_DAY == ((const struct day_job *)context)->day;
}

static struct day_sum *sum_for(struct day_job *job, const struct pg_store_header *header)
{
    PG_EACH (sum, &job->sums)
        if (sum->header.origin == header->origin)
            return sum;
    pg_vec_push(&job->sums, (struct day_sum){.header = {.origin = header->origin, .start = header->start}});
    struct day_sum *sum = &pg_vec_last(&job->sums);
    sum->header.build = pg_format("%s", header->build);
    sum->header.host = pg_format("%s", header->host);
    return sum;
}

static void add_to_day(void *context, const char *path, const struct pg_store_header *header,
                       const struct pg_store_body *body)
{
    struct day_sum *sum = sum_for(context, header);
    sum->header.start = PG_MIN(sum->header.start, header->start);
    sum->header.end = PG_MAX(sum->header.end, header->end);
    pg_periods_add(&sum->header.periods, header->periods);
    PG_EACH (binary, &header->paths)
        pg_sorted_strings_add(&sum->header.paths, pg_str_of(*binary));
    pg_interval_set_add(&sum->header.intervals, &header->intervals);
    for (size_t list = 0; list < PG_STORED_LISTS; list++)
        PG_EACH (entry, &body->lists[list])
            pg_tally_add(&sum->counts.lists[list], entry->key, entry->count);
    pg_sorted_strings_add(&sum->parts, pg_str_of(path));
}

static void note_superseded(void *context, const char *path)
{
    pg_sorted_strings_add(&((struct day_job *)context)->superseded, pg_str_of(path));
}

static struct pg_error *write_day(const struct tidying *tidying, struct day_sum *sum)
{
    PG_AUTO_FREE pg_buffer bytes = {0};
    pg_store_file_encode(&sum->header, &sum->counts, &bytes);
    PG_AUTO_FREE char *directory = pg_format("%s/" PG_STORE_HOST_PREFIX "%s", sum->header.build, sum->header.host);
    PG_AUTO_FREE char *name = pg_store_file_name(&sum->header, true);
    PG_TRY(pg_store_publish(tidying->store, directory, name, pg_buffer_str(&bytes)));
    PG_EACH (part, &sum->parts)
        if (strcmp(strrchr(*part, '/') + 1, name) != 0)
            remove_file(tidying, *part);
    return NULL;
}

static bool is_interval(const char *name)
{
    return pg_str_eat_suffix(&(struct pg_str){name, strlen(name)}, ".interval");
}

static struct pg_error *add_up_day(const struct tidying *tidying, struct pg_series series, uint64_t day)
{
    PG_CLEANUP(day_job_clear) struct day_job job = {.day = day};
    struct pg_series_visitor visitor = {&job, is_of_the_day, add_to_day, note_superseded, day_job_clear};
    PG_TRY(pg_series_read(series, &visitor, tidying->warnings));
    PG_EACH (path, &job.superseded)
        remove_file(tidying, *path);
    PG_EACH (sum, &job.sums)
        if (sum->parts.count > 1 || is_interval(sum->parts.items[0]))
            PG_TRY(write_day(tidying, sum));
    return NULL;
}

/* Removes the expired files, and adds up each day that is over and has an interval, or has too many. */
static struct pg_error *renew_series(const struct tidying *tidying, char *path, const char *build, const char *host)
{
    PG_CLEANUP(pg_sorted_strings_deinit) pg_sorted_strings names = {0};
    PG_TRY(pg_store_list(path, &names));
    PG_AUTO_FREE pg_keyeds days = {0}; /* with the number of their intervals */
    PG_EACH (name, &names) {
        uint64_t end;
        if (!pg_store_file_name_parse(*name, &end))
            continue;
        if (end < tidying->oldest_kept) {
            PG_AUTO_FREE char *expired = pg_format("%s/%s", path, *name);
            remove_file(tidying, expired);
        } else if (is_interval(*name)) {
            if (!days.count || pg_vec_last(&days).key != end / PG_DAY)
                pg_vec_push(&days, (struct pg_keyed){end / PG_DAY, 0});
            pg_vec_last(&days).value++;
        }
    }
    struct pg_series series = {build, host, &(pg_sorted_strings){&path, 1, 1}};
    PG_EACH (day, &days)
        if (day->key < tidying->first_open || day->value > PG_MOST_INTERVAL_FILES)
            note(tidying, add_up_day(tidying, series, day->key));
    return NULL;
}

static uint64_t size_on_disk(const struct stat *status)
{
    return ((uint64_t)status->st_size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
}

/* Appends to `directories`. Returns false unless a directory of that name is there. */
static bool enter_directory(struct tidying *tidying, const char *parent, const char *name)
{
    PG_AUTO_FREE char *path = pg_format("%s/%s", parent, name);
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return false;
    pg_vec_push(&tidying->directories, (struct tidied_directory){path, size_on_disk(&status), 0});
    tidying->size += size_on_disk(&status);
    path = NULL;
    return true;
}

/* A writer that is killed just before a file gets its name leaves such a draft; see os/output.h. */
static void remove_if_old_draft(const struct tidying *tidying, const char *path, const struct stat *status)
{
    struct pg_str name = pg_str_base_name(pg_str_of(path));
    if (pg_str_starts(name, ".profgen-") && pg_str_eat_suffix(&name, ".tmp") &&
        status->st_mtime + DRAFT_LIFETIME < time(NULL))
        remove_file(tidying, path);
}

static struct pg_error *measure_series(struct tidying *tidying, size_t build, size_t series)
{
    const char *directory = tidying->directories.items[series].path;
    PG_CLEANUP(pg_sorted_strings_deinit) pg_sorted_strings names = {0};
    PG_TRY(pg_store_list(directory, &names));
    PG_EACH (name, &names) {
        PG_AUTO_FREE char *path = pg_format("%s/%s", directory, *name);
        struct stat status;
        uint64_t end;
        if (lstat(path, &status) != 0)
            continue;
        if (!pg_store_file_name_parse(*name, &end)) {
            remove_if_old_draft(tidying, path, &status);
            continue;
        }
        pg_vec_push(&tidying->files, (struct tidied_file){path, end, size_on_disk(&status), build, series});
        path = NULL;
        tidying->size += size_on_disk(&status);
        tidying->directories.items[build].files++;
        tidying->directories.items[series].files++;
    }
    return NULL;
}

/* With the last counts of a build goes the copy of its code. A directory stays if anything else is in it. */
static void remove_if_unused(struct tidying *tidying, size_t index, bool is_build)
{
    struct tidied_directory *directory = &tidying->directories.items[index];
    if (directory->files)
        return;
    PG_AUTO_FREE char *code = pg_format("%s/" PG_STORE_CODE_NAME, directory->path);
    if (is_build)
        remove_file(tidying, code);
    rmdir(directory->path);
    tidying->size -= directory->size;
}

static struct pg_error *tidy_build(struct tidying *tidying, const char *name)
{
    size_t build = tidying->directories.count - 1;
    const char *directory = tidying->directories.items[build].path;
    PG_CLEANUP(pg_sorted_strings_deinit) pg_sorted_strings names = {0};
    PG_TRY(pg_store_list(directory, &names));
    PG_EACH (entry, &names) {
        if (pg_str_starts(pg_str_of(*entry), PG_STORE_HOST_PREFIX) && enter_directory(tidying, directory, *entry)) {
            size_t series = tidying->directories.count - 1;
            PG_TRY(renew_series(tidying, tidying->directories.items[series].path, name,
                                *entry + strlen(PG_STORE_HOST_PREFIX)));
            PG_TRY(measure_series(tidying, build, series));
            remove_if_unused(tidying, series, false);
            continue;
        }
        PG_AUTO_FREE char *path = pg_format("%s/%s", directory, *entry);
        struct stat status;
        if (lstat(path, &status) != 0)
            continue;
        remove_if_old_draft(tidying, path, &status);
        if (strcmp(*entry, PG_STORE_CODE_NAME) == 0) {
            tidying->directories.items[build].size += size_on_disk(&status);
            tidying->size += size_on_disk(&status);
        }
    }
    remove_if_unused(tidying, build, true);
    return NULL;
}

static void tidy_builds(struct tidying *tidying)
{
    PG_CLEANUP(pg_sorted_strings_deinit) pg_sorted_strings names = {0};
    note(tidying, pg_store_list(tidying->store, &names));
    tidying->size = BLOCK_SIZE;
    PG_EACH (name, &names)
        if (pg_is_build_name(*name) && enter_directory(tidying, tidying->store, *name))
            note(tidying, tidy_build(tidying, *name));
}

PG_DEFINE_SORT_BY(sort_oldest_first, struct tidied_file, a->end < b->end)

static void remove_oldest(struct tidying *tidying, uint64_t max_size)
{
    bool lost_the_newest = false;
    sort_oldest_first(tidying->files.items, tidying->files.count);
    PG_EACH (file, &tidying->files) {
        if (tidying->size <= max_size || !remove_file(tidying, file->path))
            continue;
        lost_the_newest |= file->end == tidying->now;
        tidying->size -= file->size;
        tidying->directories.items[file->series].files--;
        tidying->directories.items[file->build].files--;
        remove_if_unused(tidying, file->series, false);
        remove_if_unused(tidying, file->build, true);
    }
    if (lost_the_newest)
        pg_warn(tidying->warnings,
                "%s: the samples of today alone exceed the store's size limit, so some were removed\nraise the limit",
                tidying->store);
}

void pg_store_tidy(const char *store, struct pg_store_limits limits, uint64_t now, pg_warnings *warnings)
{
    struct tidying start = {.store = store,
                            .now = now,
                            .oldest_kept = limits.keep && limits.keep < now ? now - limits.keep : 0,
                            .first_open = now / PG_DAY,
                            .warnings = warnings};
    PG_CLEANUP(tidying_deinit) struct tidying first = start;
    tidy_builds(&first);
    if (!limits.max_size || first.size <= limits.max_size)
        return;
    PG_CLEANUP(tidying_deinit) struct tidying second = start;
    second.first_open++;
    tidy_builds(&second);
    remove_oldest(&second, limits.max_size);
}
