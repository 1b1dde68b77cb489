#include "os/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/links.h"
#include "os/overwrite.h"

enum { MAX_ATTEMPTS = 100 };

/* These return an errno value. */
static int write_all(int fd, struct pg_str bytes)
{
    while (bytes.size) {
        ssize_t written = write(fd, bytes.data, bytes.size);
        if (written < 0 && errno != EINTR)
            return errno;
        bytes = pg_str_from(bytes, written < 0 ? 0 : (size_t)written);
    }
    return 0;
}

static int write_and_close(int fd, struct pg_str bytes)
{
    if (fd < 0)
        return errno;
    int number = write_all(fd, bytes);
    return close(fd) != 0 && !number ? errno : number;
}

static int replace(const char *path, const struct stat *old, struct pg_str bytes)
{
    char temporary[PATH_MAX + 64];
    int fd = -1;
    for (int attempt = 0; fd < 0; attempt++) {
        snprintf(temporary, sizeof temporary, "%.*s.profgen-%d-%d.tmp", pg_folder_length(path), path, getpid(),
                 attempt);
        fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (fd < 0 && (errno != EEXIST || attempt == MAX_ATTEMPTS))
            return errno;
    }
    if (old)
        fchmod(fd, old->st_mode & 0777);
    int number = write_and_close(fd, bytes);
    if (!number && rename(temporary, path) != 0)
        number = errno;
    if (number)
        unlink(temporary);
    return number;
}

/* An interrupt waits until the temporary file is gone. */
static int replace_undisturbed(const char *path, const struct stat *old, struct pg_str bytes)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous);
    int number = replace(path, old, bytes);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return number;
}

static int write_path(const char *path, struct pg_str bytes)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    PG_AUTO_FREE char *target = pg_follow_links(path);
    if (!target || (exists && !S_ISREG(old.st_mode)))
        return write_and_close(open(path, O_WRONLY | O_APPEND | O_CLOEXEC), bytes);
    return replace_undisturbed(target, exists ? &old : NULL, bytes);
}

struct pg_error *pg_output_write(const char *path, struct pg_str bytes)
{
    PG_TRY(pg_overwrite_check(&path, 1));
    bool standard = strcmp(path, "-") == 0;
    int number = standard ? write_all(STDOUT_FILENO, bytes) : write_path(path, bytes);
    if (number == ENOSPC || number == EDQUOT)
        return pg_error_new(PG_ERROR_SYSTEM,
                            "%s: cannot write: no space left on the device\nfree %zu bytes or choose another output",
                            standard ? "standard output" : path, bytes.size);
    return number ? pg_error_system(number, "write", standard ? "standard output" : path) : NULL;
}
