#include "perf/data/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "perf/chunk.h"
#include "perf/expansion.h"

struct spool {
    struct pg_input *input, **ret;
    const char *directory;
    int fd;
};

static struct pg_error *refuse(const struct spool *spool, int number)
{
    return pg_error_new(PG_ERROR_SYSTEM,
                        "%s: cannot keep a temporary copy in %s: %s\n"
                        "set TMPDIR to a folder with room for the recording, or pass it as an uncompressed file",
                        pg_input_name(spool->input), spool->directory, strerror(number));
}

static struct pg_error *copy(void *context)
{
    const struct spool *spool = context;
    PG_AUTO_FREE pg_buffer block = {0};
    uint64_t size = 0;
    do {
        block.count = 0;
        PG_TRY(pg_input_read(spool->input, PG_CHUNK_SIZE, &block));
        size += block.count;
        PG_TRY(pg_check_expansion(pg_input_name(spool->input), size, pg_input_position(spool->input)));
        for (size_t done = 0; done < block.count;) {
            ssize_t wrote = write(spool->fd, block.items + done, block.count - done);
            if (wrote < 0 && errno != EINTR)
                return refuse(spool, errno);
            done += (size_t)PG_MAX(wrote, 0);
        }
    } while (block.count);
    PG_AUTO_FREE char *path = pg_format("/proc/self/fd/%d", spool->fd);
    return pg_input_open(path, spool->ret);
}

struct pg_error *pg_spool(struct pg_input *input, struct pg_input **ret)
{
    const char *directory = secure_getenv("TMPDIR");
    struct spool spool = {input, ret, directory && *directory ? directory : P_tmpdir, -1};
    PG_AUTO_FREE char *path = pg_format("%s/profgen-XXXXXX", spool.directory);
    spool.fd = mkostemp(path, O_CLOEXEC);
    if (spool.fd < 0)
        return refuse(&spool, errno);
    unlink(path);
    struct pg_error *error = pg_guard(copy, &spool);
    close(spool.fd);
    return error;
}
