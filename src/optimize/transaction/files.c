#include "optimize/transaction/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/limits.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>

#include "os/cleanup.h"
#include "os/clock.h"
#include "os/path.h"

/* Capabilities and access control lists are such attributes. Those that the user may not set are left out. */
static void copy_attributes(int input, int output)
{
    char names[4096], value[4096];
    ssize_t names_size = flistxattr(input, names, sizeof names);
    for (ssize_t at = 0; at < names_size; at += (ssize_t)strlen(names + at) + 1) {
        ssize_t size = fgetxattr(input, names + at, value, sizeof value);
        if (size >= 0)
            fsetxattr(output, names + at, value, (size_t)size, 0);
    }
}

static bool copy_contents(int input, int output, const struct stat *facts)
{
    ssize_t sent = 1;
    while (sent > 0)
        sent = sendfile(output, input, NULL, 1 << 30);
    if (sent < 0)
        return false;

    /* A copy that belongs to someone else must not run with that user's rights. */
    bool has_owner = fchown(output, facts->st_uid, facts->st_gid) == 0;
    copy_attributes(input, output);
    return fchmod(output, facts->st_mode & (has_owner ? ALLPERMS : ACCESSPERMS)) == 0;
}

static struct pg_error *copy_regular_file(const char *from, const char *to, const struct stat *facts)
{
    PG_AUTO_CLOSE int input = open(from, O_RDONLY | O_CLOEXEC);
    if (input < 0)
        return pg_error_system(errno, "read", from);
    int output = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (output < 0)
        return pg_error_system(errno, "write", to);
    int failure = copy_contents(input, output, facts) ? 0 : errno;
    if (close(output) != 0 && !failure)
        failure = errno;
    if (failure)
        unlink(to);
    return failure ? pg_error_system(failure, "write", to) : NULL;
}

struct pg_error *pg_file_copy(const char *from, const char *to)
{
    struct stat facts;
    char target[PATH_MAX + 1] = {0};
    if (lstat(from, &facts) != 0)
        return pg_error_system(errno, "read", from);
    if (!S_ISLNK(facts.st_mode))
        PG_TRY(copy_regular_file(from, to, &facts));
    else if (readlink(from, target, PATH_MAX) < 0 || symlink(target, to) != 0)
        return pg_error_system(errno, "write", to);
    utimensat(AT_FDCWD, to, (struct timespec[]){facts.st_atim, facts.st_mtim}, AT_SYMLINK_NOFOLLOW);
    return NULL;
}

struct pg_error *pg_file_link_or_copy(const char *from, const char *to)
{
    return link(from, to) == 0 ? NULL : pg_file_copy(from, to);
}

uint64_t pg_file_hash(const char *path)
{
    char block[1 << 16];
    ssize_t size = readlink(path, block, sizeof block);
    if (size > 0)
        return pg_str_hash((struct pg_str){block, (size_t)size}) | 1;
    PG_AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return 0;
    uint64_t hash = 0;
    while ((size = read(fd, block, sizeof block)) > 0)
        hash = hash * 0x9e3779b97f4a7c15 + pg_str_hash((struct pg_str){block, (size_t)size});
    return size < 0 ? 0 : hash | 1;
}

bool pg_files_are_equal(const char *first, const char *second)
{
    struct stat a, b;
    if (stat(first, &a) != 0 || stat(second, &b) != 0 || !S_ISREG(a.st_mode) || !S_ISREG(b.st_mode) ||
        a.st_size != b.st_size)
        return false;
    if (pg_is_same_file(&a, &b))
        return true;
    PG_AUTO_FREE char *real_first = pg_real_path(first);
    PG_AUTO_FREE char *real_second = pg_real_path(second);
    uint64_t hash = real_first ? pg_file_hash(real_first) : 0;
    return hash && real_second && hash == pg_file_hash(real_second);
}

uint64_t pg_file_change_time(const char *path)
{
    struct stat facts;
    return lstat(path, &facts) == 0 ? pg_nanoseconds(facts.st_ctim) : 0;
}

bool pg_file_is_compiled(const char *path)
{
    static const char *const magics[] = {"\177ELF", "!<arch>\n", "!<thin>\n", "BC\xc0\xde"};
    char head[8];
    PG_AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool is_read = fd >= 0 && read(fd, head, sizeof head) == sizeof head;
    for (size_t i = 0; is_read && i < PG_LENGTH(magics); i++)
        if (pg_str_starts((struct pg_str){head, sizeof head}, magics[i]))
            return true;
    return false;
}

char *pg_hidden_name(const char *path, const char *suffix)
{
    int length = pg_directory_length(path);
    return pg_format("%.*s.%.200s.%s", length, path, path + length, suffix);
}

void pg_make_parents(const char *path)
{
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        PG_AUTO_FREE char *parent = pg_format("%.*s", (int)(slash - path), path);
        mkdir(parent, 0777);
    }
}

static void close_walk(FTS **walk)
{
    if (*walk)
        fts_close(*walk);
}

static bool is_of_version_control(const char *name)
{
    return !strcmp(name, ".git") || !strcmp(name, ".hg") || !strcmp(name, ".svn") || !strcmp(name, ".jj");
}

struct pg_error *pg_visit_files(const char *directory, const char *skipped, pg_file_visitor *visit, void *context)
{
    PG_AUTO_FREE char *root = pg_format("%s", directory);
    PG_CLEANUP(close_walk) FTS *walk = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    if (!walk)
        return pg_error_system(errno, "list", directory);
    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (is_of_version_control(entry->fts_name) || (skipped && strcmp(entry->fts_path, skipped) == 0))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_level &&
                 (entry->fts_info == FTS_F || entry->fts_info == FTS_D || entry->fts_info == FTS_SL))
            PG_TRY(visit(context, entry->fts_path, entry->fts_statp));
    }
    return NULL;
}

void pg_remove_directory(const char *path)
{
    PG_AUTO_CLOSEDIR DIR *directory = opendir(path);
    int fd = directory ? dirfd(directory) : -1;
    for (struct dirent *entry; fd >= 0 && (entry = readdir(directory));)
        unlinkat(fd, entry->d_name, 0);
    rmdir(path);
}
