#include "os/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "os/cleanup.h"
#include "os/clock.h"
#include "os/overwrite.h"
#include "os/path.h"

/* The functions that return an int return 0 or an errno value. */
int pg_write_all(int fd, struct pg_str bytes)
{
    while (bytes.size) {
        ssize_t written = write(fd, bytes.data, bytes.size);
        if (written < 0 && errno != EINTR)
            return errno;
        bytes = pg_str_from(bytes, written < 0 ? 0 : (size_t)written);
    }
    return 0;
}

/* The regular file that the output replaces or creates, or NULL if the output is something else. */
static char *find_target(const char *path)
{
    struct stat old;
    return stat(path, &old) != 0 || S_ISREG(old.st_mode) ? pg_follow_links(path) : NULL;
}

/* The time keeps the name apart from that of a process with the same id in another container. */
static void name_temporary(struct pg_draft *draft, const char *beside)
{
    snprintf(draft->temporary, sizeof draft->temporary, "%.*s.profgen-%d-%" PRIx64 ".tmp", pg_directory_length(beside),
             beside, getpid(), pg_now());
}

static int create_temporary(struct pg_draft *draft, const char *beside, mode_t mode)
{
    name_temporary(draft, beside);
    draft->fd = open(draft->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    return draft->fd < 0 ? errno : 0;
}

static void copy_permissions(const struct pg_draft *draft)
{
    struct stat old;
    if (stat(draft->target, &old) == 0)
        fchmod(draft->fd, old.st_mode & 0777);
}

/* Closes the draft first, because NFS reports a failed write only then. */
static int rename_to_target(struct pg_draft *draft)
{
    int failure = close(draft->fd) != 0 || rename(draft->temporary, draft->target) != 0 ? errno : 0;
    if (failure)
        unlink(draft->temporary);
    draft->fd = -1;
    return failure;
}

struct pg_error *pg_draft_open(struct pg_draft *draft, const char *path)
{
    *draft = (struct pg_draft){.path = path, .fd = -1};
    struct stat old;
    if (stat(path, &old) == 0 && S_ISDIR(old.st_mode))
        return pg_error_system(EISDIR, "write", path);
    draft->target = find_target(path);
    const char *beside = draft->target ? draft->target : P_tmpdir "/";
    mode_t mode = S_IRUSR | S_IWUSR;
    PG_AUTO_FREE char *directory = pg_format("%.*s.", pg_directory_length(beside), beside);
    draft->fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (draft->fd < 0 && errno == EOPNOTSUPP) /* as on NFS */
        create_temporary(draft, beside, mode);
    return draft->fd < 0 ? pg_error_system(errno, "write", path) : NULL;
}

int pg_draft_write_at(struct pg_draft *draft, uint64_t offset, struct pg_str bytes)
{
    lseek(draft->fd, (off_t)offset, SEEK_SET);
    int failure = pg_write_all(draft->fd, bytes);
    draft->size = (uint64_t)lseek(draft->fd, 0, SEEK_END);
    return failure;
}

static struct pg_error *copy_to_output(const struct pg_draft *draft)
{
    void *bytes = mmap(NULL, draft->size, PROT_READ, MAP_SHARED, draft->fd, 0);
    if (bytes == MAP_FAILED)
        return pg_error_system(errno, "write", draft->path);
    struct pg_error *error = pg_output_write(draft->path, (struct pg_str){bytes, draft->size});
    munmap(bytes, draft->size);
    return error;
}

struct pg_error *pg_draft_publish(struct pg_draft *draft, uint64_t size)
{
    draft->size = size;
    if (ftruncate(draft->fd, (off_t)size) != 0)
        return pg_error_system(errno, "write", draft->path);
    if (!draft->target)
        return copy_to_output(draft);
    if (!*draft->temporary) {
        PG_AUTO_FREE char *unnamed = pg_format("/proc/self/fd/%d", draft->fd);
        name_temporary(draft, draft->target);
        if (linkat(AT_FDCWD, unnamed, AT_FDCWD, draft->temporary, AT_SYMLINK_FOLLOW) != 0)
            return pg_error_system(errno, "write", draft->path);
    }
    int failure = rename_to_target(draft);
    return failure ? pg_error_system(failure, "write", draft->path) : NULL;
}

void pg_draft_close(struct pg_draft *draft)
{
    if (draft->path && draft->fd >= 0) {
        if (*draft->temporary)
            unlink(draft->temporary);
        close(draft->fd);
    }
    free(draft->target);
}

/* This draft has a name from the start, so that it needs no /proc. Signals wait until that name is gone. */
static int write_path(const char *path, struct pg_str bytes)
{
    struct pg_draft draft = {.path = path, .target = find_target(path)};
    if (!draft.target) {
        int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC), failure = fd < 0 ? errno : pg_write_all(fd, bytes);
        return fd >= 0 && close(fd) != 0 && !failure ? errno : failure;
    }
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous);
    int failure = create_temporary(&draft, draft.target, 0666);
    if (!failure) {
        copy_permissions(&draft);
        failure = pg_write_all(draft.fd, bytes) ?: rename_to_target(&draft);
    }
    pg_draft_close(&draft);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return failure;
}

struct pg_error *pg_output_write(const char *path, struct pg_str bytes)
{
    PG_TRY(pg_overwrite_check(&path, 1));
    bool standard = strcmp(path, "-") == 0;
    int number = standard ? pg_write_all(STDOUT_FILENO, bytes) : write_path(path, bytes);
    if (number == ENOSPC || number == EDQUOT)
        return pg_error_new(PG_ERROR_SYSTEM,
                            "%s: cannot write: no space left on the device\nfree %zu bytes or choose another output",
                            standard ? "standard output" : path, bytes.size);
    return number ? pg_error_system(number, "write", standard ? "standard output" : path) : NULL;
}
