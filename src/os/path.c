#include "os/path.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "os/cleanup.h"

enum { MAX_LINKS = 40 };

char *pg_follow_links(const char *path)
{
    PG_AUTO_FREE char *current = pg_format("%s", path);
    char target[PATH_MAX];
    for (int links = 0; links < MAX_LINKS; links++) {
        if (pg_str_starts(pg_str_of(current), "/proc/") || pg_str_starts(pg_str_of(current), "/dev/fd/"))
            break;
        ssize_t size = readlink(current, target, sizeof target);
        if (size <= 0)
            return pg_format("%s", current);
        char *next =
            pg_format("%.*s%.*s", target[0] == '/' ? 0 : pg_directory_length(current), current, (int)size, target);
        free(current);
        current = next;
    }
    return NULL;
}

unsigned pg_path_elf_type(const char *path)
{
    struct stat status;
    Elf32_Ehdr header; /* its first members are the same in a 64-bit file */
    PG_AUTO_CLOSE int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    bool is_read = fd >= 0 && read(fd, &header, sizeof header) == sizeof header;
    return is_read && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 ? header.e_type : ET_NONE;
}
