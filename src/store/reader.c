/* The weights of a build's samples count from its newest ones. The catalog tells that time for a stored build. For a
 * recording it is not known in advance, so each day's recordings get a sum of their own, with that day as its reference
 * time. The sums of one build are joined at the very end, which also serves parts that saw a store at different times.
 */
#include "store/reader.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/threads.h"
#include "os/mapped_file.h"
#include "os/overwrite.h"
#include "perf/recording.h"
#include "store/interval.h"
#include "store/partial.h"
#include "store/series.h"

struct reading_worker {
    PG_OWN_CACHE_LINES;
    pg_build_sums sums;
};

/* The reading of one build's series, or of all the recordings. */
struct store_reading {
    const struct pg_store_catalog *catalog;
    const struct pg_store_query *query;
    const struct pg_recording_options *recording;
    const struct pg_cataloged_build *build;
    PG_VEC(struct reading_worker) workers;
    PG_VEC(pg_warnings) warnings; /* of each series or recording, so that their order does not depend on the threads */
};

static void store_reading_deinit(struct store_reading *reading)
{
    PG_EACH (worker, &reading->workers)
        pg_build_sums_deinit(&worker->sums);
    free(reading->workers.items);
    PG_EACH (warnings, &reading->warnings)
        pg_warnings_deinit(warnings);
    free(reading->warnings.items);
}

/* Nothing gets the weight 0, so that a build whose newest files are all damaged still has its older ones. */
static uint64_t weight_of(const struct pg_store_query *query, uint64_t time, uint64_t reference)
{
    return PG_MAX((uint64_t)round(pg_store_decay(query, time, reference) * (double)PG_FULL_WEIGHT), 1);
}

static bool is_in_part(const struct pg_store_query *query, const char *first_name, const char *second_name)
{
    uint64_t hash = pg_str_hash(pg_str_of(first_name)) * 31 + pg_str_hash(pg_str_of(second_name));
    return !query->part_count || (hash >> 16) % query->part_count == query->part;
}

static void add_list(struct pg_wide_tally *to, const struct pg_tallied *entries, size_t count, uint64_t weight)
{
    enum { LOOKAHEAD = 8 };
    for (size_t i = 0; i < count; i++) {
        struct pg_tally_key ahead = entries[PG_MIN(i + LOOKAHEAD, count - 1)].key;
        pg_table_prefetch(&to->indexes, pg_pack(ahead.from, ahead.to), ahead.end);
        pg_wide_tally_add(to, entries[i].key, (pg_wide)entries[i].count * weight);
    }
}

/* A series is added up by itself first, because its reading may have to start again. */
struct series_sum {
    const struct store_reading *reading;
    uint64_t reference;
    struct pg_build_sum sum;
};

static void series_sum_clear(void *context)
{
    pg_build_sum_deinit(&((struct series_sum *)context)->sum);
}

static bool is_recent(void *context, uint64_t end)
{
    return end >= ((const struct series_sum *)context)->reading->query->since;
}

static void add_file(void *context, const char *path, const struct pg_store_header *header,
                     const struct pg_store_body *body)
{
    (void)path;
    struct series_sum *series = context;
    struct pg_build_sum *sum = &series->sum;
    uint64_t weight = weight_of(series->reading->query, header->end, series->reference);
    pg_build_sum_note(sum, header->start, header->end, header->periods, weight);
    pg_count_add(&sum->intervals, pg_interval_set_size(&header->intervals));
    sum->from_the_future += header->end > series->reading->catalog->horizon;
    pg_sorted_strings_add(&sum->hosts, pg_str_of(header->host));
    PG_EACH (binary, &header->paths)
        pg_sorted_strings_add(&sum->paths, pg_str_of(*binary));
    for (size_t list = 0; list < PG_STORED_LISTS; list++)
        add_list(&sum->lists[list], body->lists[list].items, body->lists[list].count, weight);
}

static struct pg_error *read_series(void *context, unsigned worker, size_t index, size_t end)
{
    (void)end;
    const struct store_reading *reading = context;
    const char *build = reading->build->name;
    const struct pg_cataloged_series *series = &reading->build->series.items[index];
    if (!is_in_part(reading->query, build, series->host))
        return NULL;
    PG_CLEANUP(series_sum_clear) struct series_sum own = {
        reading, .reference = pg_store_weighing_time(reading->query, reading->build->newest)};
    struct pg_series_visitor visitor = {&own, is_recent, add_file, .restart = series_sum_clear};
    PG_TRY(pg_series_read((struct pg_series){build, series->host, &series->directories}, &visitor,
                          &reading->warnings.items[index]));
    pg_build_sum_add(pg_build_sum_named(&reading->workers.items[worker].sums, build, own.reference), &own.sum,
                     PG_FULL_WEIGHT);
    return NULL;
}

/* Without a build id, the file at a mapping's path stands for it, unless that file is newer than the recording. */
static char *locate_unless_newer(void *context, const struct pg_mapping *mapping)
{
    const struct pg_cataloged_recording *recording = context;
    if (mapping->deleted || pg_build_id_unpadded(mapping->build_id).size)
        return NULL;
    char *path = pg_format("%.*s", PG_STR_ARGS(mapping->path));
    struct stat status;
    if (stat(path, &status) == 0 && status.st_mtime <= (time_t)recording->time)
        return path;
    free(path);
    return NULL;
}

static struct pg_error *count_recording(const struct store_reading *reading, const char *path,
                                        struct pg_interval *interval, pg_warnings *warnings)
{
    struct pg_recording_options options = *reading->recording;
    options.threads = 1;
    struct pg_recording_stats stats = {0};
    struct pg_sink sink = pg_interval_sink(interval);
    PG_TRY(pg_recording_read(path, &options, &sink, &stats));
    pg_interval_flush(interval);
    if (interval->unidentified)
        pg_warn(warnings,
                "some samples of %s may be left out: it does not state the build id of a file that has since been "
                "written or removed\nrecord with perf record --buildid-mmap, and link with -Wl,--build-id",
                path);
    else if (!interval->samples)
        pg_warn(warnings,
                "%s was left out: it has no branch stack in a mapped file\nrecord with profgen record or with perf "
                "record -b, and pass perf.data itself",
                path);
    if (stats.cut || stats.malformed)
        pg_warn(warnings, "%s is cut off or damaged\nits whole samples count", path);
    return NULL;
}

static struct pg_error *read_recording(void *context, unsigned worker, size_t index, size_t end)
{
    (void)end;
    const struct store_reading *reading = context;
    struct pg_cataloged_recording recording = reading->catalog->recordings.items[index];
    pg_warnings *warnings = &reading->warnings.items[index];
    if (recording.time < reading->query->since || !is_in_part(reading->query, recording.path, ""))
        return NULL;
    PG_CLEANUP(pg_interval_deinit) struct pg_interval interval = {.locate = locate_unless_newer, .context = &recording};
    PG_CLEANUP(pg_error_destroy_variable) struct pg_error *error = NULL;
    error = count_recording(reading, recording.path, &interval, warnings);
    if (pg_error_is(error, PG_ERROR_NO_MEMORY))
        return pg_error_no_memory();
    if (error) {
        pg_warn(warnings, "%s was left out\n%s", recording.path, pg_error_message(error));
        return NULL;
    }
    bool is_from_the_future = recording.time > reading->catalog->horizon;
    uint64_t reference = is_from_the_future ? 0 : pg_store_weighing_time(reading->query, recording.time);
    PG_EACH (build, &interval.builds) {
        if (!build->periods.samples)
            continue;
        struct pg_build_sum *sum = pg_build_sum_named(&reading->workers.items[worker].sums, build->name, reference);
        pg_build_sum_note(sum, recording.time, recording.time, build->periods, PG_FULL_WEIGHT);
        sum->recordings++;
        sum->from_the_future += is_from_the_future;
        PG_EACH (path, &build->paths)
            pg_sorted_strings_add(&sum->paths, pg_str_of(*path));
        pg_sampled_build_finish(build);
        for (size_t list = 0; list < PG_STORED_LISTS; list++)
            add_list(&sum->lists[list], build->counts.lists[list].all.items, build->counts.lists[list].all.count,
                     PG_FULL_WEIGHT);
    }
    return NULL;
}

/* `settings` has all but its workers and warnings. */
static struct pg_error *run_tasks(struct store_reading settings, size_t count, pg_slice_task *task, pg_build_sums *ret,
                                  pg_warnings *warnings)
{
    PG_CLEANUP(store_reading_deinit) struct store_reading reading = settings;
    pg_vec_extend(&reading.workers, reading.recording->threads);
    pg_vec_extend(&reading.warnings, count);
    PG_TRY(pg_parallel_slices(reading.recording->threads, count, 1, task, &reading));
    PG_EACH (own, &reading.warnings) {
        pg_vec_append(warnings, own->items, own->count);
        own->count = 0;
    }
    PG_EACH (worker, &reading.workers)
        PG_EACH (sum, &worker->sums)
            if (sum->samples)
                pg_build_sum_add(pg_build_sum_named(ret, sum->name, sum->reference), sum, PG_FULL_WEIGHT);
    return NULL;
}

static struct pg_error *read_files(struct store_reading settings, pg_build_sums *ret, pg_warnings *warnings)
{
    PG_TRY(run_tasks(settings, settings.catalog->recordings.count, read_recording, ret, warnings));
    PG_EACH (build, &settings.catalog->builds) {
        settings.build = build;
        PG_TRY(run_tasks(settings, build->series.count, read_series, ret, warnings));
    }
    return NULL;
}

static struct pg_error *read_partial(const char *path, struct pg_store_query *ret_query, pg_build_sums *ret)
{
    pg_overwrite_note_input(path);
    PG_CLEANUP(pg_mapped_file_close_variable) struct pg_mapped_file *file = NULL;
    PG_TRY(pg_mapped_file_open(path, &file));
    struct pg_error *error = pg_partial_sums_decode(pg_mapped_file_bytes(file), path, ret_query, ret);
    return pg_error_first(pg_mapped_file_check(file), error);
}

static struct pg_error *read_partials(const struct pg_store_catalog *catalog, const struct pg_store_query *query,
                                      pg_build_sums *ret)
{
    const pg_sorted_strings *paths = &catalog->partial_sums;
    if (query->part_count)
        return pg_error_new(PG_ERROR_USAGE, "%s holds partial sums, which can only be added to their other parts",
                            paths->items[0]);
    PG_AUTO_FREE bool *is_present = pg_alloc(paths->count, sizeof *is_present);
    PG_EACH (path, paths) {
        PG_CLEANUP(pg_build_sums_deinit) pg_build_sums sums = {0};
        struct pg_store_query own = {0};
        PG_TRY(read_partial(*path, &own, &sums));
        if (own.part_count != paths->count || is_present[own.part])
            return pg_error_new(PG_ERROR_USAGE, "%s is part %" PRIu64 " of %" PRIu64 "\ngive each part exactly once",
                                *path, own.part + 1, own.part_count);
        if (own.half_life != query->half_life)
            return pg_error_new(PG_ERROR_USAGE, "%s was made with a half-life of %g days\ngive every step the same one",
                                *path, own.half_life);
        is_present[own.part] = true;
        PG_EACH (sum, &sums)
            pg_build_sum_add(pg_build_sum_named(ret, sum->name, sum->reference), sum, PG_FULL_WEIGHT);
    }
    return NULL;
}

/* Leaves one sum for each build, which has the latest of that build's reference times. */
static void join_sums(const struct pg_store_query *query, pg_build_sums *sums)
{
    struct pg_build_sum *latest = NULL;
    for (size_t i = sums->count; i--;) {
        struct pg_build_sum *sum = &sums->items[i];
        if (!latest || strcmp(latest->name, sum->name) != 0) {
            latest = sum;
            continue;
        }
        pg_build_sum_add(latest, sum, weight_of(query, sum->reference ?: latest->reference, latest->reference));
        pg_build_sum_deinit(sum);
    }
    PG_KEEP_IF(sum, sums, sum->name);
}

struct pg_error *pg_store_read(const struct pg_store_catalog *catalog, const struct pg_store_query *query,
                               const struct pg_recording_options *recording, pg_build_sums *ret, pg_warnings *warnings)
{
    PG_TRY(catalog->partial_sums.count
               ? read_partials(catalog, query, ret)
               : read_files((struct store_reading){catalog, query, recording, .build = NULL}, ret, warnings));
    if (!query->part_count)
        join_sums(query, ret);
    PG_EACH (sum, ret) {
        pg_build_sum_seal(sum);
        if (sum->from_the_future && !query->part_count)
            pg_warn(warnings,
                    "some samples of %s are dated after tomorrow, and weigh as much as its newest ones\nset the clocks "
                    "of the hosts",
                    sum->paths.items[0]);
    }
    return NULL;
}
