#include "store/catalog.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "os/cleanup.h"
#include "store/partial.h"
#include "store/tree.h"

enum { MAX_DEPTH = 4 };

static bool file_starts_with(const char *path, const char *prefix)
{
    char start[16];
    PG_AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : pread(fd, start, sizeof start, 0);
    return size > 0 && pg_str_starts((struct pg_str){start, (size_t)size}, prefix);
}

static bool is_perf_data(const char *path)
{
    return file_starts_with(path, "PERFILE2");
}

bool pg_is_directory_of_inputs(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return false;
    PG_AUTO_FREE char *header = pg_format("%s/data", path);
    return stat(header, &status) != 0 || !S_ISREG(status.st_mode);
}

static struct pg_cataloged_build *build_named(struct pg_store_catalog *catalog, const char *name)
{
    size_t at;
    PG_PARTITION(at, catalog->builds.count, strcmp(catalog->builds.items[at].name, name) < 0);
    if (at == catalog->builds.count || strcmp(catalog->builds.items[at].name, name) != 0) {
        pg_vec_insert(&catalog->builds, at, (struct pg_cataloged_build){0});
        catalog->builds.items[at].name = pg_format("%s", name);
    }
    return &catalog->builds.items[at];
}

static struct pg_cataloged_series *series_of(struct pg_cataloged_build *build, const char *host)
{
    size_t at;
    PG_PARTITION(at, build->series.count, strcmp(build->series.items[at].host, host) < 0);
    if (at == build->series.count || strcmp(build->series.items[at].host, host) != 0) {
        pg_vec_insert(&build->series, at, (struct pg_cataloged_series){0});
        build->series.items[at].host = pg_format("%s", host);
    }
    return &build->series.items[at];
}

static struct pg_error *add_series(struct pg_cataloged_build *build, const char *path, const char *host,
                                   uint64_t horizon)
{
    pg_sorted_strings_add(&series_of(build, host)->directories, pg_str_of(path));

    /* series.c explains why it takes two listings. */
    PG_CLEANUP(pg_sorted_strings_deinit) pg_sorted_strings names = {0};
    PG_TRY(pg_store_list(path, &names));
    PG_TRY(pg_store_list(path, &names));
    PG_EACH (name, &names) {
        uint64_t end;
        if (pg_store_file_name_parse(*name, &end) && end <= horizon)
            build->newest = PG_MAX(build->newest, end);
    }
    return NULL;
}

/* Sets *ret_is_build unless the directory only happens to have the name of a build. */
static struct pg_error *add_build(struct pg_store_catalog *catalog, const char *directory, const char *name,
                                  bool *ret_is_build)
{
    PG_CLEANUP(pg_sorted_strings_deinit) pg_sorted_strings entries = {0};
    PG_TRY(pg_store_list(directory, &entries));
    PG_EACH (entry, &entries) {
        PG_AUTO_FREE char *path = pg_format("%s/%s", directory, *entry);
        struct pg_str host = pg_str_of(*entry);
        if (pg_str_eat(&host, PG_STORE_HOST_PREFIX)) {
            PG_TRY(add_series(build_named(catalog, name), path, host.data, catalog->horizon));
            catalog->series_directories++;
        } else if (strcmp(*entry, PG_STORE_CODE_NAME) == 0) {
            pg_sorted_strings_add(&build_named(catalog, name)->code_copies, pg_str_of(path));
        } else {
            continue;
        }
        *ret_is_build = true;
    }
    return NULL;
}

static void add_recording(struct pg_store_catalog *catalog, const char *path, const struct stat *status)
{
    uint64_t time = (uint64_t)PG_MAX(status->st_mtime, 0);
    pg_vec_push(&catalog->recordings, (struct pg_cataloged_recording){.time = time});
    pg_vec_last(&catalog->recordings).path = pg_format("%s", path);
}

static bool is_new(struct pg_store_catalog *catalog, const struct stat *status)
{
    uint64_t numbers[] = {status->st_dev, status->st_ino};
    struct pg_str identity = {(const char *)numbers, sizeof numbers};
    return !pg_str_set_find(&catalog->seen, identity) && pg_str_set_intern(&catalog->seen, identity);
}

static struct pg_error *add_path(struct pg_store_catalog *catalog, const char *path, bool has_any_recording, int depth)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return depth && (errno == ENOENT || errno == ELOOP) ? NULL : pg_error_system(errno, "read", path);
    if (!is_new(catalog, &status))
        return NULL;
    if (!pg_is_directory_of_inputs(path)) {
        bool is_regular = S_ISREG(status.st_mode);
        if (!depth && is_regular && file_starts_with(path, PG_PARTIAL_SUMS_MAGIC))
            pg_sorted_strings_add(&catalog->partial_sums, pg_str_of(path));
        else if (depth && is_regular && file_starts_with(path, ELFMAG))
            pg_sorted_strings_add(&catalog->binaries, pg_str_of(path));
        else if (!depth || S_ISDIR(status.st_mode) || (is_regular && (has_any_recording || is_perf_data(path))))
            add_recording(catalog, path, &status);
        return NULL;
    }

    const char *name = pg_str_base_name(pg_str_of(path)).data;
    bool is_build = false;
    if (pg_is_build_name(name))
        PG_TRY(add_build(catalog, path, name, &is_build));
    if (is_build || depth > MAX_DEPTH)
        return NULL;
    PG_CLEANUP(pg_sorted_strings_deinit) pg_sorted_strings entries = {0};
    PG_TRY(pg_store_list(path, &entries));
    PG_EACH (entry, &entries) {
        /* A store that is a file system of its own has a directory that only root may read. */
        PG_AUTO_FREE char *inner = pg_format("%s/%s", path, *entry);
        if (**entry != '.' && strcmp(*entry, "lost+found") != 0)
            PG_TRY(add_path(catalog, inner, has_any_recording, depth + 1));
    }
    return NULL;
}

struct pg_error *pg_store_catalog_add(struct pg_store_catalog *catalog, const char *path, bool has_any_recording)
{
    struct pg_str trimmed = pg_str_of(path);
    while (trimmed.size > 1 && pg_str_eat_suffix(&trimmed, "/")) {
    }
    PG_AUTO_FREE char *plain = pg_format("%.*s", PG_STR_ARGS(trimmed));
    return add_path(catalog, plain, has_any_recording, 0);
}

const struct pg_cataloged_build *pg_store_catalog_find(const struct pg_store_catalog *catalog, const char *name)
{
    size_t at;
    PG_PARTITION(at, catalog->builds.count, strcmp(catalog->builds.items[at].name, name) < 0);
    bool is_there = at < catalog->builds.count && strcmp(catalog->builds.items[at].name, name) == 0;
    return is_there ? &catalog->builds.items[at] : NULL;
}

void pg_store_catalog_deinit(struct pg_store_catalog *catalog)
{
    PG_EACH (build, &catalog->builds) {
        PG_EACH (series, &build->series) {
            free(series->host);
            pg_sorted_strings_deinit(&series->directories);
        }
        free(build->name);
        free(build->series.items);
        pg_sorted_strings_deinit(&build->code_copies);
    }
    free(catalog->builds.items);
    PG_EACH (recording, &catalog->recordings)
        free(recording->path);
    free(catalog->recordings.items);
    pg_sorted_strings_deinit(&catalog->partial_sums);
    pg_sorted_strings_deinit(&catalog->binaries);
    pg_str_set_deinit(&catalog->seen);
}
