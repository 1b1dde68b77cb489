#include "profile_path.h"

#include <fcntl.h>
#include <unistd.h>

#include "argv.h"

#define USE_PROFILE "-fauto-profile="

/* Neither make nor a shell gives out this descriptor. */
enum { DESCRIPTOR = 199 };
#define DESCRIPTOR_PATH "/proc/self/fd/199"

void pg_hook_hide_profile_path(char **flags)
{
    char **profile = NULL, **no_record = NULL;
    for (; *flags; flags++) {
        profile = pg_hook_starts_with(*flags, USE_PROFILE) ? flags : profile;
        no_record = strcmp(*flags, "-gno-record-gcc-switches") == 0 ? flags : no_record;
    }
    int file = profile && no_record ? open(*profile + strlen(USE_PROFILE), O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return;
    if (dup2(file, DESCRIPTOR) == DESCRIPTOR) {
        *profile = USE_PROFILE DESCRIPTOR_PATH;
        memmove((void *)no_record, (const void *)(no_record + 1), (size_t)(flags - no_record) * sizeof *flags);
    }
    close(file);
}
