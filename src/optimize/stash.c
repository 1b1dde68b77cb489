#include "optimize/stash.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "os/mapped_file.h"
#include "os/path.h"

/* Makes a new file that has the permissions and times of `model`, and fills in *ret. */
static struct pg_error *copy_file(const char *from, const char *to, const struct stat *model, struct stat *ret)
{
    int input = open(from, O_RDONLY | O_CLOEXEC);
    if (input < 0)
        return pg_error_system(errno, "read", from);
    int output = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t sent = output < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(output, input, NULL, 1 << 30);
    bool failed = sent < 0 || fchmod(output, model->st_mode & ACCESSPERMS) != 0 ||
                  futimens(output, (struct timespec[]){model->st_atim, model->st_mtim}) != 0 || fstat(output, ret) != 0;
    struct pg_error *error = failed ? pg_error_system(errno, "write", to) : NULL;
    close(input);
    if (output >= 0 && (close(output) != 0 || error)) {
        error = error ? error : pg_error_system(errno, "write", to);
        unlink(to);
    }
    return error;
}

const struct pg_stashed_file *pg_stash_find(const struct pg_stash *stash, const char *path)
{
    PG_EACH (file, &stash->files)
        if (strcmp(file->path, path) == 0)
            return file;
    return NULL;
}

static struct pg_error *consider(struct pg_stash *stash, const struct pg_build *build, const char *path)
{
    struct stat facts;
    unsigned type = pg_build_made(build, path) ? pg_path_elf_type(path) : ET_NONE;
    if ((type != ET_EXEC && type != ET_DYN) || stat(path, &facts) != 0)
        return NULL;
    PG_AUTO_FREE char *real = pg_real_path(path);
    if (!real || pg_stash_find(stash, real))
        return NULL;
    PG_AUTO_FREE char *copy = pg_format("%s/%zu", stash->directory, stash->files.count);
    pg_vec_reserve(&stash->files, stash->files.count + 1);
    PG_TRY(copy_file(real, copy, &facts, &facts));
    pg_vec_push(&stash->files, (struct pg_stashed_file){.path = real, .baseline = copy});
    real = copy = NULL;
    return NULL;
}

static void close_walk(FTS **walk)
{
    if (*walk)
        fts_close(*walk);
}

struct pg_error *pg_stash_fill(struct pg_stash *stash, const struct pg_build *build)
{
    stash->directory = pg_format("%s/profgen-baseline-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
    if (!mkdtemp(stash->directory))
        return pg_error_system(errno, "create", stash->directory);
    PG_AUTO_FREE char *own_directory = pg_real_path(stash->directory);
    PG_AUTO_FREE char *project = pg_real_path(".");
    PG_CLEANUP(close_walk) FTS *walk = fts_open((char *[]){project, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    if (!walk)
        return pg_error_system(errno, "list", "the working directory");
    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D && own_directory && strcmp(entry->fts_path, own_directory) == 0)
            fts_set(walk, entry, FTS_SKIP);
        if (entry->fts_info == FTS_F)
            PG_TRY(consider(stash, build, entry->fts_path));
    }
    PG_EACH (file, &build->files)
        if (file->kind == PG_HOOK_OUTPUT)
            PG_TRY(consider(stash, build, file->path));
    return NULL;
}

bool pg_stash_is_unchanged(const struct pg_stashed_file *file)
{
    struct pg_mapped_file *old = NULL, *new = NULL;
    struct pg_error *error = pg_mapped_file_open(file->baseline, &old);
    error = error ? error : pg_mapped_file_open(file->path, &new);
    bool same = !error && pg_str_equal(pg_mapped_file_bytes(old), pg_mapped_file_bytes(new));
    pg_mapped_file_close(old);
    pg_mapped_file_close(new);
    pg_error_destroy(error);
    return same;
}

/* A hidden name beside the file. The process id keeps it apart from any that a killed run left behind. */
static char *name_beside(const char *path, const char *purpose)
{
    const char *name = strrchr(path, '/') + 1;
    return pg_format("%.*s.%.200s.%s-%d", (int)(name - path), path, name, purpose, (int)getpid());
}

static struct pg_error *place(struct pg_stashed_file *file, enum pg_side side)
{
    if (!file->optimized) {
        PG_AUTO_FREE char *second_name = name_beside(file->path, "optimized");
        if (link(file->path, second_name) != 0)
            return errno == ENOENT ? NULL : pg_error_system(errno, "create", second_name);
        file->optimized = second_name;
        second_name = NULL;
    }
    struct stat model;
    if (stat(file->optimized, &model) != 0)
        return pg_error_system(errno, "read", file->optimized);
    PG_AUTO_FREE char *fresh = name_beside(file->path, "copy");
    PG_TRY(copy_file(side == PG_BEFORE ? file->baseline : file->optimized, fresh, &model, &file->placed));
    struct pg_error *error = rename(fresh, file->path) != 0 ? pg_error_system(errno, "replace", file->path) : NULL;
    if (error)
        unlink(fresh);
    return error;
}

struct pg_error *pg_stash_place(struct pg_stash *stash, enum pg_side side)
{
    PG_EACH (file, &stash->files)
        PG_TRY(place(file, side));
    return NULL;
}

const char *pg_stash_find_replaced(const struct pg_stash *stash)
{
    PG_EACH (file, &stash->files) {
        struct stat now;
        if (file->optimized && (stat(file->path, &now) != 0 || now.st_size != file->placed.st_size ||
                                memcmp(&now.st_mtim, &file->placed.st_mtim, sizeof now.st_mtim) != 0))
            return file->path;
    }
    return NULL;
}

struct pg_error *pg_stash_restore(struct pg_stash *stash)
{
    struct pg_error *error = NULL;
    PG_EACH (file, &stash->files) {
        /* If both names still belong to one file, rename leaves both. */
        if (file->optimized && rename(file->optimized, file->path) != 0)
            error = pg_error_first(error, pg_error_system(errno, "put back", file->optimized));
        else if (file->optimized)
            unlink(file->optimized);
        free(file->optimized);
        file->optimized = NULL;
    }
    return error;
}

struct pg_error *pg_stash_put_back(struct pg_stash *stash)
{
    PG_EACH (file, &stash->files) {
        PG_TRY(place(file, PG_BEFORE));
        if (file->optimized)
            unlink(file->optimized);
        free(file->optimized);
        file->optimized = NULL;
    }
    return NULL;
}

void pg_stash_deinit(struct pg_stash *stash)
{
    pg_error_destroy(pg_stash_restore(stash));
    PG_EACH (file, &stash->files) {
        unlink(file->baseline);
        free(file->baseline);
        free(file->path);
    }
    if (stash->directory)
        rmdir(stash->directory);
    free(stash->directory);
    free(stash->files.items);
    *stash = (struct pg_stash){0};
}
