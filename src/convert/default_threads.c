#include "convert/default_threads.h"

#include <sys/stat.h>

#include "base/count.h"
#include "base/cpus.h"
#include "base/threads.h"

/* Anything but a regular file counts as endless. */
static void add_size(uint64_t *bytes, const char *path)
{
    struct stat status;
    if (!path)
        return;
    bool is_known = strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    pg_count_add(bytes, is_known ? (uint64_t)status.st_size : UINT64_MAX);
}

static void add_sizes(uint64_t *bytes, struct pg_paths paths)
{
    PG_EACH (path, &paths)
        add_size(bytes, *path);
}

unsigned pg_default_threads(const struct pg_request *request)
{
    uint64_t bytes = 0;
    add_sizes(&bytes, request->recordings);
    add_sizes(&bytes, request->counter_files);
    add_size(&bytes, request->sample_profile);
    unsigned cpus = pg_cpu_count();
    if (!bytes || request->all_binaries || request->find_own_binaries || pg_request_reads_stores(request))
        return cpus;
    add_sizes(&bytes, request->accesses);
    add_sizes(&bytes, request->binaries);
    add_size(&bytes, request->binary.debug_binary);
    add_size(&bytes, request->binary.dwp);
    uint64_t worthwhile = pg_threads_worth_starting(bytes);
    return (unsigned)PG_MIN(cpus, worthwhile);
}
