#include "record/software/agent/files.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/output.h"
#include "record/software/agent/wrapped.h"

/* Another user may own the first name, as the same id outside a user namespace does. */
enum { DIRECTORY_NAMES = 4 };

extern const unsigned char pg_agent_preloaded[], pg_agent_linked[];
extern const unsigned long pg_agent_preloaded_size, pg_agent_linked_size;

/* Others may read it, because a recorded process may change its user. */
static bool make_own_directory(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (mkdir(path, 0755) == 0)
        chmod(path, 0755);
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH)) && statvfs(path, &mount) == 0 && !(mount.f_flag & ST_NOEXEC);
}

static bool holds_bytes(const char *path, struct pg_str bytes)
{
    PG_AUTO_FREE char *found = pg_alloc(bytes.size + 1, 1);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool holds = read(fd, found, bytes.size + 1) == (ssize_t)bytes.size && memcmp(found, bytes.data, bytes.size) == 0;
    futimens(fd, NULL); /* so that it is not cleared away as old */
    close(fd);
    return holds;
}

/* A good file is never replaced, because another recording knows it by its inode. */
static bool write_once(const char *path, struct pg_str bytes)
{
    if (holds_bytes(path, bytes))
        return true;
    PG_AUTO_FREE char *draft = pg_format("%s.%d-%" PRIx64, path, getpid(), pg_now());
    struct pg_error *error = pg_output_write(draft, bytes);
    bool is_written = !error && chmod(draft, 0644) == 0 &&
                      (link(draft, path) == 0 || holds_bytes(path, bytes) || rename(draft, path) == 0);
    pg_error_destroy(error);
    unlink(draft);
    return is_written;
}

static bool is_plain_path(const char *path)
{
    return path && *path == '/' && strlen(path) < PG_AGENT_PATH_SIZE / 2 &&
           !path[strspn(path, "/._-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")];
}

/* TMPDIR comes last, because it is often removed while processes are still starting. */
struct pg_error *pg_agent_install_file(struct pg_str bytes, const char *extension, char ret[PG_AGENT_PATH_SIZE])
{
    const char *parents[] = {"/tmp", "/var/tmp", "/dev/shm", getenv("TMPDIR")};
    for (size_t i = 0; i < PG_LENGTH(parents); i++)
        for (int name = 0; name < DIRECTORY_NAMES && is_plain_path(parents[i]); name++) {
            PG_AUTO_FREE char *directory = pg_format("%s/profgen-%u%.*s", parents[i], geteuid(), name, "___");
            snprintf(ret, PG_AGENT_PATH_SIZE, "%s/agent-%016" PRIx64 ".%s", directory, pg_str_hash(bytes), extension);
            if (make_own_directory(directory) && write_once(ret, bytes))
                return NULL;
        }
    return pg_error_new(PG_ERROR_SYSTEM, "cannot write the agent to /tmp, /var/tmp or /dev/shm\n"
                                         "set TMPDIR to a writable directory in which programs may run");
}

static struct pg_file_identity identify(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 ? (struct pg_file_identity){status.st_dev, status.st_ino}
                                            : (struct pg_file_identity){0};
}

struct pg_error *pg_agent_install_library(struct pg_agent_library *ret)
{
    PG_TRY(pg_agent_install_file((struct pg_str){(const char *)pg_agent_preloaded, pg_agent_preloaded_size}, "so",
                                 ret->path));
    Dl_info loader = {0};
    dladdr((void *)getauxval(AT_BASE), &loader); /* NOLINT(performance-no-int-to-ptr) */
    ret->file = identify(ret->path);
    ret->loader = identify(loader.dli_fname);
    return NULL;
}

#define WRAP_OPTION(name) ",--wrap=" #name

/* The object goes straight to the linker, so that an earlier -x does not make it a source file. */
struct pg_error *pg_agent_put_link_flag(pg_buffer *out)
{
    char path[PG_AGENT_PATH_SIZE];
    PG_TRY(pg_agent_install_file((struct pg_str){(const char *)pg_agent_linked, pg_agent_linked_size}, "o", path));
    pg_buffer_printf(out, "-Wl,%s" FOR_EACH_PASSED_ON(WRAP_OPTION) FOR_EACH_OTHER_FORM(WRAP_OPTION), path);
    return NULL;
}
