#include "record/build_ids.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "os/procfs.h"
#include "record/loaded_id.h"

enum { MAX_CACHED_FILES = 4096 };

static bool link_reads(const char *link, const char *path)
{
    char target[PATH_MAX];
    ssize_t size = readlink(link, target, sizeof target);
    return size > 0 && pg_str_is((struct pg_str){target, (size_t)size}, path);
}

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * PG_SECOND + (uint64_t)time.tv_nsec);
}

/* cp writes a new build into the old inode, and a linker's new file often gets the number of the one it deleted. */
static bool was_written_since(const struct stat *status, uint64_t time)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t age = (uint64_t)nanoseconds(now) - (uint64_t)nanoseconds(status->st_mtim);
    return time && age < pg_now() - time;
}

static bool has_build_id(const char *path, const struct pg_mapped_build_id *id)
{
    PG_CLEANUP(pg_elf_close_variable) struct pg_elf *elf = pg_elf_try_open(path);
    struct pg_mapped_build_id found = pg_mapped_build_id_of(elf);
    return found.size && memcmp(found.bytes, id->bytes, sizeof found.bytes) == 0;
}

/* Returns a path that leads to the mapped file, which is known by `id` unless that is NULL. The process may have
 * another root directory, and the file may have been deleted or replaced. Only a privileged user can open the links in
 * map_files, but the owner can read them.
 */
static char *find_path(const struct pg_file_in_process *file, const struct pg_mapped_build_id *id, struct stat *status)
{
    if (*file->path != '/' || !(file->inode || id))
        return NULL;
    PG_AUTO_FREE char *link = pg_format("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, file->pid, file->start, file->end);
    PG_AUTO_FREE char *rooted = pg_format("/proc/%u/root%s", file->pid, file->path);
    PG_AUTO_FREE char *executable = pg_format("/proc/%u/exe", file->pid);
    const char *const candidates[] = {link, rooted, executable, file->path};
    for (size_t i = 0; i < PG_LENGTH(candidates); i++) {
        if (stat(candidates[i], status) != 0 || !S_ISREG(status->st_mode))
            continue;
        if (id && has_build_id(candidates[i], id))
            return pg_format("%s", candidates[i]);
        if (id || was_written_since(status, file->time))
            continue;

        /* On overlayfs, stat may give another inode number than the mapping has. The links then tell whether the
         * process still maps that path, since they would otherwise differ or end in " (deleted)". */
        bool follows_path =
            candidates[i] == rooted || (candidates[i] == executable && link_reads(executable, file->path));
        if (status->st_ino == file->inode || (follows_path && link_reads(link, file->path)))
            return pg_format("%s", candidates[i]);
    }
    return NULL;
}

char *pg_file_in_process_path(const struct pg_file_in_process *file, const struct pg_mapped_build_id *id)
{
    struct stat status;
    return find_path(file, id->size ? id : NULL, &status);
}

struct pg_elf *pg_file_in_process_open(const struct pg_file_in_process *file)
{
    struct stat status;
    PG_AUTO_FREE char *path = find_path(file, NULL, &status);
    return path ? pg_elf_try_open(path) : NULL;
}

struct pg_mapped_build_id pg_mapped_build_id_of(const struct pg_elf *elf)
{
    struct pg_mapped_build_id id = {0};
    if (elf && elf->build_id.size) {
        id.size = (uint8_t)PG_MIN(elf->build_id.size, sizeof id.bytes);
        memcpy(id.bytes, elf->build_id.data, id.size);
    }
    return id;
}

static bool is_unchanged(const char *path, const struct stat *before)
{
    struct stat after;
    return stat(path, &after) == 0 && after.st_dev == before->st_dev && after.st_ino == before->st_ino &&
           nanoseconds(after.st_mtim) == nanoseconds(before->st_mtim);
}

static struct pg_mapped_build_id find_in_file(struct pg_build_id_cache *cache, const struct pg_file_in_process *file)
{
    struct stat status;
    PG_AUTO_FREE char *path = find_path(file, NULL, &status);
    if (!path)
        return (struct pg_mapped_build_id){0};
    const uint64_t numbers[] = {status.st_dev, status.st_ino, (uint64_t)nanoseconds(status.st_ctim)};
    struct pg_str key = {(const char *)numbers, sizeof numbers};
    uint32_t number = pg_names_find(&cache->files, key);
    if (number)
        return cache->ids.items[number];

    struct pg_elf *elf = pg_elf_try_open(path);
    struct pg_mapped_build_id id = pg_mapped_build_id_of(elf);
    pg_elf_close(elf);
    if (!is_unchanged(path, &status)) /* the process has ended or the file was replaced, just now */
        return (struct pg_mapped_build_id){0};
    if (cache->ids.count > MAX_CACHED_FILES) {
        pg_build_id_cache_deinit(cache);
        *cache = (struct pg_build_id_cache){0};
    }
    number = pg_names_intern(&cache->files, key);
    pg_vec_extend(&cache->ids, number + (size_t)1);
    return cache->ids.items[number] = id;
}

struct pg_mapped_build_id pg_build_id_cache_find(struct pg_build_id_cache *cache, const struct pg_file_in_process *file)
{
    struct pg_mapped_build_id id = find_in_file(cache, file);
    bool may_be_jit = pg_str_starts(pg_str_of(file->path), "/memfd:"); /* of which there may be thousands */
    return id.size || !file->inode || may_be_jit ? id : pg_loaded_build_id(file->pid, file->start, file->inode);
}

void pg_build_id_cache_deinit(struct pg_build_id_cache *cache)
{
    pg_names_deinit(&cache->files);
    free(cache->ids.items);
}
