#include "os/links.h"

#include <limits.h>
#include <unistd.h>

#include "base/memory.h"

enum { MAX_LINKS = 40 };

char *pg_follow_links(const char *path)
{
    char *current = pg_format("%s", path), target[PATH_MAX];
    for (int links = 0; links < MAX_LINKS; links++) {
        if (pg_str_starts(pg_str_of(current), "/proc/") || pg_str_starts(pg_str_of(current), "/dev/fd/"))
            break;
        ssize_t size = readlink(current, target, sizeof target);
        if (size <= 0)
            return current;
        char *next =
            pg_format("%.*s%.*s", target[0] == '/' ? 0 : pg_folder_length(current), current, (int)size, target);
        free(current);
        current = next;
    }
    free(current);
    return NULL;
}
