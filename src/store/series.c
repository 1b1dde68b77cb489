#include "store/series.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/sort.h"
#include "os/cleanup.h"
#include "store/tree.h"

/* Nearly every header is smaller. */
enum { FIRST_READ = 1024 };

struct series_file {
    char *path;
    uint64_t interval_count; /* 0 until its header has been read */
    size_t header_size;
    struct pg_store_header header;
};

/* One attempt to read a series. */
struct series_reading {
    struct pg_series series;
    const struct pg_series_visitor *visitor;
    PG_VEC(struct series_file) files;
    pg_interval_set taken;
    pg_buffer bytes;
    struct pg_store_body body;
    pg_warnings warnings;
    bool has_lost_a_file;
};

static void reading_deinit(struct series_reading *reading)
{
    PG_EACH (file, &reading->files) {
        free(file->path);
        pg_store_header_deinit(&file->header);
    }
    free(reading->files.items);
    free(reading->taken.items);
    free(reading->bytes.items);
    pg_store_body_deinit(&reading->body);
    pg_warnings_deinit(&reading->warnings);
}

/* One listing may miss both a day that a writer adds meanwhile and the intervals that it then removes. The day is there
 * before the first of those is removed, so a second listing has it. */
static struct pg_error *list_files(struct series_reading *reading, const char *directory)
{
    const struct pg_series_visitor *visitor = reading->visitor;
    PG_CLEANUP(pg_sorted_strings_deinit) pg_sorted_strings names = {0};
    PG_TRY(pg_store_list(directory, &names));
    PG_TRY(pg_store_list(directory, &names));
    PG_EACH (name, &names) {
        uint64_t end;
        if (!pg_store_file_name_parse(*name, &end) || !visitor->wants(visitor->context, end))
            continue;
        pg_vec_push(&reading->files, (struct series_file){0});
        pg_vec_last(&reading->files).path = pg_format("%s/%s", directory, *name);
    }
    return NULL;
}

/* Replaces the contents of `out` with the first `limit` bytes of the file, or with all if it has fewer. */
static struct pg_error *read_start(const char *path, uint64_t limit, pg_buffer *out)
{
    PG_AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return pg_error_system(errno, "read", path);
    size_t size = S_ISREG(status.st_mode) ? PG_MIN((uint64_t)status.st_size, limit) : 0;
    pg_vec_reserve(out, size);
    out->count = 0;
    for (ssize_t got = 1; got && out->count < size; out->count += (size_t)PG_MAX(got, 0)) {
        got = read(fd, out->items + out->count, size - out->count);
        if (got < 0 && errno != EINTR)
            return pg_error_system(errno, "read", path);
    }
    return NULL;
}

static struct pg_error *read_header(struct series_reading *reading, struct series_file *file)
{
    pg_buffer *bytes = &reading->bytes;
    PG_TRY(read_start(file->path, FIRST_READ, bytes));
    if (bytes->count == FIRST_READ && pg_store_header_size(pg_buffer_str(bytes)) > FIRST_READ)
        PG_TRY(read_start(file->path, pg_store_header_size(pg_buffer_str(bytes)), bytes));
    PG_TRY(pg_store_header_decode(pg_buffer_str(bytes), file->path, &file->header));
    uint64_t end = 0;
    pg_store_file_name_parse(strrchr(file->path, '/') + 1, &end);
    if (strcmp(file->header.build, reading->series.build) != 0 ||
        strcmp(file->header.host, reading->series.host) != 0 || file->header.end != end)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s was left out: it is of another build, host or time than its path says\ncopy stores "
                            "whole, without renaming anything in them",
                            file->path);
    file->header_size = pg_store_header_size(pg_buffer_str(bytes));
    file->interval_count = pg_interval_set_size(&file->header.intervals);
    return NULL;
}

static struct pg_error *visit(struct series_reading *reading, struct series_file *file)
{
    const struct pg_series_visitor *visitor = reading->visitor;
    const struct pg_store_header *header = &file->header;
    uint64_t known = pg_interval_sets_overlap(&reading->taken, &header->intervals);
    if (known == file->interval_count) {
        if (visitor->superseded)
            visitor->superseded(visitor->context, file->path);
        return NULL;
    }
    if (known)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s was left out: another file has some of its intervals, which would count twice\ncopy "
                            "the store again from the host that wrote it",
                            file->path);
    /* A file that has grown by accident is not read to its end. One more byte shows that it is too long. */
    uint64_t limit = header->body_size;
    pg_count_add(&limit, file->header_size + 1);
    PG_TRY(read_start(file->path, limit, &reading->bytes));
    PG_TRY(pg_store_body_decode(pg_buffer_str(&reading->bytes), header, file->path, &reading->body));
    pg_interval_set_add(&reading->taken, &header->intervals);
    visitor->take(visitor->context, file->path, header, &reading->body);
    return NULL;
}

static void try_file(struct series_reading *reading, struct series_file *file,
                     struct pg_error *(*step)(struct series_reading *, struct series_file *))
{
    PG_CLEANUP(pg_error_destroy_variable) struct pg_error *error = step(reading, file);
    struct stat link;
    if (pg_error_is(error, PG_ERROR_NOT_FOUND) && lstat(file->path, &link) != 0)
        reading->has_lost_a_file = true;
    if (pg_error_is(error, PG_ERROR_SYSTEM) || pg_error_is(error, PG_ERROR_NOT_FOUND))
        pg_warn(&reading->warnings, "%s was left out\n%s", file->path, pg_error_message(error));
    else if (error)
        pg_warnings_add(&reading->warnings, pg_error_copy(error));
}

/* The sort is stable, so that equal sizes keep the order of their paths. */
PG_DEFINE_SORT_BY(sort_largest_first, struct series_file, a->interval_count > b->interval_count)

static struct pg_error *attempt(struct series_reading *reading)
{
    PG_EACH (directory, reading->series.directories)
        PG_TRY(list_files(reading, *directory));
    PG_EACH (file, &reading->files)
        if (!reading->has_lost_a_file)
            try_file(reading, file, read_header);
    sort_largest_first(reading->files.items, reading->files.count);
    PG_EACH (file, &reading->files)
        if (file->interval_count && !reading->has_lost_a_file)
            try_file(reading, file, visit);
    return NULL;
}

struct pg_error *pg_series_read(struct pg_series series, const struct pg_series_visitor *visitor, pg_warnings *warnings)
{
    enum { ATTEMPTS = 100 };
    for (int i = 0; i < ATTEMPTS; i++) {
        PG_CLEANUP(reading_deinit) struct series_reading reading = {.series = series, .visitor = visitor};
        PG_TRY(attempt(&reading));
        if (!reading.has_lost_a_file) {
            pg_vec_append(warnings, reading.warnings.items, reading.warnings.count);
            reading.warnings.count = 0;
            return NULL;
        }
        visitor->restart(visitor->context);
    }
    return pg_error_new(PG_ERROR_SYSTEM, "%s: its files vanish faster than they can be read\ntry again",
                        series.directories->items[0]);
}
