#include "store/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>

#include "base/sort.h"
#include "counters/code_hash.h"
#include "counters/rare_counts.h"
#include "os/cleanup.h"
#include "os/output.h"

#define BUILD_PREFIX "build-"
#define CODE_PREFIX "code-"
#define TIME_FORMAT "%Y-%m-%dT%H%M%SZ"

char *pg_build_name_of_id(struct pg_str build_id)
{
    enum { LONGEST = 20 }; /* a recording has no more of an id */
    build_id = pg_build_id_unpadded(build_id);
    build_id.size = PG_MIN(build_id.size, LONGEST);
    PG_AUTO_FREE char *text = pg_build_id_text(build_id);
    return pg_format(BUILD_PREFIX "%s", text);
}

char *pg_build_name_of(const struct pg_elf *elf)
{
    if (pg_build_id_unpadded(elf->build_id).size)
        return pg_build_name_of_id(elf->build_id);
    uint64_t hash = pg_rare_code_hash(elf);
    return hash ? pg_format(CODE_PREFIX "%016" PRIx64, hash) : NULL;
}

bool pg_is_build_name(const char *name)
{
    struct pg_str rest = pg_str_of(name);
    return (pg_str_eat(&rest, BUILD_PREFIX) || pg_str_eat(&rest, CODE_PREFIX)) && rest.size && rest.size % 2 == 0 &&
           pg_str_hex_digits(rest) == rest.size;
}

const char *pg_build_name_id(const char *name)
{
    return pg_str_starts(pg_str_of(name), BUILD_PREFIX) ? name + strlen(BUILD_PREFIX) : NULL;
}

struct pg_build_label pg_build_label(const char *name)
{
    struct pg_build_label label;
    snprintf(label.text, sizeof label.text, "%s %s",
             pg_build_name_id(name) ? "build id" : "no build id, and the code hash", strchr(name, '-') + 1);
    return label;
}

char *pg_store_file_name(const struct pg_store_header *header, bool is_day)
{
    char time[32];
    struct tm parts;
    strftime(time, sizeof time, TIME_FORMAT, gmtime_r(&(time_t){(time_t)header->end}, &parts));
    uint64_t hash = pg_code_hash(header->intervals.items, header->intervals.count * sizeof *header->intervals.items);
    return pg_format("%s-%016" PRIx64 ".%s", time, hash, is_day ? "day" : "interval");
}

bool pg_store_file_name_parse(const char *name, uint64_t *ret_end)
{
    enum { HASH_DIGITS = 16 };
    struct tm parts = {0};
    const char *hash = strptime(name, TIME_FORMAT "-", &parts);
    if (!hash || pg_str_hex_digits(pg_str_of(hash)) != HASH_DIGITS)
        return false;
    time_t end = timegm(&parts);
    *ret_end = (uint64_t)end;
    return end >= 0 && (strcmp(hash + HASH_DIGITS, ".day") == 0 || strcmp(hash + HASH_DIGITS, ".interval") == 0);
}

PG_DEFINE_SORT_BY(sort_strings, char *, pg_str_compare(pg_str_of(*a), pg_str_of(*b)) < 0)

struct pg_error *pg_store_list(const char *directory, pg_sorted_strings *ret)
{
    PG_AUTO_CLOSEDIR DIR *entries = opendir(directory);
    if (!entries)
        return errno == ENOENT || errno == ENOTDIR ? NULL : pg_error_system(errno, "read", directory);
    for (struct dirent *entry; errno = 0, (entry = readdir(entries));) {
        pg_vec_reserve(ret, ret->count + 1);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            char *name = pg_format("%s", entry->d_name);
            pg_vec_push(ret, name);
        }
    }
    int failure = errno;
    sort_strings(ret->items, ret->count);
    size_t kept = 0;
    PG_EACH (name, ret) {
        if (kept && strcmp(ret->items[kept - 1], *name) == 0)
            free(*name);
        else
            ret->items[kept++] = *name;
    }
    ret->count = kept;
    return failure && failure != ENOENT ? pg_error_system(failure, "read", directory) : NULL;
}

mode_t pg_store_mode(const char *store)
{
    struct stat status;
    return S_IRWXU | (stat(store, &status) == 0 && status.st_mode & S_ISGID ? status.st_mode & (S_ISGID | S_IRWXG) : 0);
}

static struct pg_error *sync_directory(const char *path)
{
    PG_AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 || (fsync(fd) != 0 && errno != EINVAL) ? pg_error_system(errno, "write", path) : NULL;
}

/* Makes each directory that `path` names after its first `known` characters. */
static struct pg_error *make_directories(char *path, size_t known, mode_t mode)
{
    for (char *slash = strchr(path + known + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        bool is_ready = mkdir(path, mode) == 0 ? !(mode & S_IRWXG) || chmod(path, mode) == 0 : errno == EEXIST;
        struct pg_error *error = is_ready ? NULL : pg_error_system(errno, "create", path);
        *slash = '/';
        PG_TRY(error);
    }
    return NULL;
}

static struct pg_error *try_to_publish(const char *store, const char *directory, const char *name, struct pg_str bytes)
{
    mode_t mode = pg_store_mode(store);
    PG_AUTO_FREE char *path = pg_format("%s/%s/%s", store, directory, name);
    PG_TRY(make_directories(path, strlen(store), mode));
    PG_CLEANUP(pg_draft_close) struct pg_draft draft = {0};
    PG_TRY(pg_draft_open(&draft, path));
    int failure = pg_draft_write_at(&draft, 0, bytes);
    if (failure || (mode & S_IRGRP && fchmod(draft.fd, S_IRUSR | S_IWUSR | S_IRGRP) != 0) || fsync(draft.fd) != 0)
        return pg_error_system(failure ?: errno, "write", path);
    PG_TRY(pg_draft_publish(&draft, bytes.size));
    *strrchr(path, '/') = 0;
    return sync_directory(path);
}

struct pg_error *pg_store_publish(const char *store, const char *directory, const char *name, struct pg_str bytes)
{
    /* Another writer may remove a directory that is still empty. */
    enum { ATTEMPTS = 5 };
    for (int attempt = 1;; attempt++) {
        struct pg_error *error = try_to_publish(store, directory, name, bytes);
        if (attempt == ATTEMPTS || !pg_error_is(error, PG_ERROR_NOT_FOUND))
            return error;
        pg_error_destroy(error);
    }
}
