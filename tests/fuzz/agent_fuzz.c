/* What the agent reads in a recorded program: its code, a file that is about to be run, a seccomp filter, and its
 * setting. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/software/agent/call_sites.h"
#include "record/software/agent/filter.h"
#include "record/software/agent/target.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PG_AUTO_FREE char *text = pg_alloc(size + 1, 1);
    if (size)
        memcpy(text, data, size);
    struct pg_agent_setting setting;
    pg_agent_setting_read(text, &setting);
    char written[PG_AGENT_SETTING_SIZE];
    pg_agent_setting_put(written, &setting);

    size_t rules = PG_MIN(size / sizeof(struct sock_filter), (size_t)BPF_MAXINSNS);
    pg_filter_allows(&(struct sock_fprog){(unsigned short)rules, (struct sock_filter *)text}, PG_WORK_SAMPLING);

    for (struct pg_call_site site = {0}; pg_call_site_next(data, data + size, &site);)
        if (site.address < data || site.address >= data + size)
            abort();

    int fd = memfd_create("program", MFD_CLOEXEC);
    if (write(fd, data, size) == (ssize_t)size && pg_target_inspect(&setting.library, fd, "") >= PG_ABSENCES)
        abort();
    close(fd);
    return 0;
}
