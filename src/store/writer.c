#include "store/writer.h"

#include <ctype.h>
#include <errno.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "counters/code_hash.h"

#include "store/code_copy.h"
#include "store/tree.h"

/* The host's name becomes that of a directory. */
static char *host_name(void)
{
    struct utsname system;
    char *name = pg_format("%s", uname(&system) == 0 && *system.nodename ? system.nodename : "localhost");
    for (char *at = name; *at; at++)
        if (!isascii(*at) || (!isalnum(*at) && !strchr(".-", *at)))
            *at = '_';
    return name;
}

static struct pg_error *make_store(const char *directory, struct stat *ret)
{
    PG_AUTO_FREE char *path = pg_format("%s/", directory);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        if (stat(path, ret) != 0 && mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
            return pg_error_system(errno, "create", path);
        *slash = '/';
    }
    if (stat(path, ret) != 0 || access(path, W_OK | X_OK) != 0)
        return pg_error_system(errno, "write to the store", directory);
    return NULL;
}

struct pg_error *pg_store_writer_open(struct pg_store_writer *writer, const char *directory,
                                      struct pg_store_limits limits)
{
    if (!*directory)
        return pg_error_new(PG_ERROR_USAGE, "the name of the store is empty\nname a directory");
    struct stat status = {0};
    PG_TRY(make_store(directory, &status));
    writer->directory = pg_format("%s", directory);
    writer->host = host_name();
    writer->limits = limits;
    if (getrandom(&writer->id, sizeof writer->id, 0) != sizeof writer->id)
        return pg_error_system(errno, "draw a random id for", directory);
    PG_AUTO_FREE char *real = pg_real_path(directory);
    PG_AUTO_FREE char *place = pg_format("%s %ju", real ?: directory, (uintmax_t)status.st_ino);
    writer->origin = pg_code_hash(place, strlen(place));
    return NULL;
}

static struct pg_error *write_counts(const struct pg_store_writer *writer, struct pg_sampled_build *build,
                                     struct pg_store_header header)
{
    pg_sampled_build_finish(build);
    header.build = build->name;
    header.periods = build->periods;
    header.paths = build->paths;
    PG_AUTO_FREE pg_buffer bytes = {0};
    pg_store_file_encode(&header, &build->counts, &bytes);
    PG_AUTO_FREE char *directory = pg_format("%s/" PG_STORE_HOST_PREFIX "%s", build->name, writer->host);
    PG_AUTO_FREE char *name = pg_store_file_name(&header, false);
    return pg_store_publish(writer->directory, directory, name, pg_buffer_str(&bytes));
}

/* The running builds' code gets at most half of the store's size, so that there is always room for counts. */
static void keep_code(const struct pg_store_writer *writer, const struct pg_interval *interval, pg_warnings *warnings)
{
    uint64_t room = writer->limits.max_size ? writer->limits.max_size / 2 : UINT64_MAX;
    PG_EACH (build, &interval->builds)
        if (build->periods.samples && build->elf)
            pg_warnings_note(warnings, pg_code_copy_keep(writer->directory, build->name, build->elf, &room));
}

PG_DEFINE_SORT_BY(sort_most_sampled_first, struct pg_sampled_build, a->periods.samples > b->periods.samples)

struct pg_error *pg_store_add(struct pg_store_writer *writer, struct pg_interval *interval, uint64_t start,
                              uint64_t end, pg_warnings *warnings)
{
    pg_interval_flush(interval);
    sort_most_sampled_first(interval->builds.items, interval->builds.count);
    struct pg_interval_run run = {writer->id, writer->next_interval++, 1};
    struct pg_store_header header = {.host = writer->host,
                                     .origin = writer->origin,
                                     .start = PG_MIN(start, end),
                                     .end = end,
                                     .intervals = {&run, 1, 1}};
    PG_CLEANUP(pg_error_destroy_variable) struct pg_error *error = NULL;
    PG_EACH (build, &interval->builds)
        if (build->periods.samples && !error)
            error = write_counts(writer, build, header);
    if (!error)
        keep_code(writer, interval, warnings);
    pg_store_tidy(writer->directory, writer->limits, end, warnings);
    struct pg_error *result = error;
    error = NULL;
    return result;
}

void pg_store_writer_deinit(struct pg_store_writer *writer)
{
    free(writer->directory);
    free(writer->host);
}
