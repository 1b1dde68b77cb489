#include "record/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/links.h"
#include "os/output.h"
#include "record/procfs.h"

/* The time keeps it apart from that of a process with the same id in another container. */
static char *temporary_name(const char *beside)
{
    return pg_format("%.*s.profgen-%d-%llx.tmp", pg_folder_length(beside), beside, getpid(),
                     (unsigned long long)pg_now());
}

struct pg_error *pg_draft_open(struct pg_draft *draft, const char *path)
{
    *draft = (struct pg_draft){.path = path, .fd = -1};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && S_ISDIR(old.st_mode))
        return pg_error_system(EISDIR, "write", path);
    if (!exists || S_ISREG(old.st_mode))
        draft->target = pg_follow_links(path);

    const char *beside = draft->target ? draft->target : P_tmpdir "/";
    mode_t mode = draft->target ? 0666 : 0600;
    PG_AUTO_FREE char *folder = pg_format("%.*s.", pg_folder_length(beside), beside);
    draft->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (draft->fd < 0 && errno == EOPNOTSUPP) { /* as on NFS */
        draft->temporary = temporary_name(beside);
        draft->fd = open(draft->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    }
    return draft->fd < 0 ? pg_error_system(errno, "write", path) : NULL;
}

int pg_draft_write_at(struct pg_draft *draft, uint64_t offset, struct pg_str bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t written = pwrite(draft->fd, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (written < 0)
            return errno;
        done += (size_t)written;
        draft->size = PG_MAX(draft->size, offset + done);
    }
    return 0;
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
    struct stat old;
    if (stat(draft->target, &old) == 0)
        fchmod(draft->fd, old.st_mode & 0777);
    if (!draft->temporary) {
        PG_AUTO_FREE char *self = pg_format("/proc/self/fd/%d", draft->fd);
        draft->temporary = temporary_name(draft->target);
        if (linkat(AT_FDCWD, self, AT_FDCWD, draft->temporary, AT_SYMLINK_FOLLOW) != 0)
            return pg_error_system(errno, "write", draft->path);
    }
    if (rename(draft->temporary, draft->target) != 0)
        return pg_error_system(errno, "write", draft->path);
    free(draft->temporary);
    draft->temporary = NULL;
    return NULL;
}

void pg_draft_close(struct pg_draft *draft)
{
    if (draft->path && draft->fd >= 0) {
        if (draft->temporary)
            unlink(draft->temporary);
        close(draft->fd);
    }
    free(draft->temporary);
    free(draft->target);
}
