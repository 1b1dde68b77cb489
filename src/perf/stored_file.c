#include "perf/stored_file.h"

#include <sys/mman.h>
#include <sys/resource.h>

/* Giving pages back interrupts every running thread, so with more threads it is done more rarely. */
enum { RELEASE_UNIT_PER_THREAD = 2 << 20, MAX_RELEASE_UNIT = 8 << 20 };

/* A recording may be far larger than all else that the process needs, so it must not use up a limit. */
static bool address_space_is_limited(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

struct pg_error *pg_stored_file_open(struct pg_stored_file *file, const struct pg_input *input,
                                     const struct pg_recording_options *options)
{
    file->input = input;
    file->size = pg_input_size(input);
    file->release_unit = PG_MIN((uint64_t)PG_MAX(options->threads, 1) * RELEASE_UNIT_PER_THREAD, MAX_RELEASE_UNIT);
    if (options->portable || address_space_is_limited())
        return NULL;

    /* Some file systems cannot map files. */
    PG_AUTO_FREE char *path = pg_format("/proc/self/fd/%d", pg_input_descriptor(input));
    struct pg_error *error = pg_mapped_file_open(path, &file->mapped);
    if (pg_error_is(error, PG_ERROR_NO_MEMORY))
        return error;
    pg_error_destroy(error);
    if (file->mapped && pg_mapped_file_bytes(file->mapped).size < file->size)
        pg_stored_file_close(file);

    /* A file that is not in the page cache yet is then read in large pieces, which are also cheaper to map. */
    if (file->mapped)
        madvise((void *)pg_mapped_file_bytes(file->mapped).data, file->size, MADV_HUGEPAGE);
    return NULL;
}

void pg_stored_file_close(struct pg_stored_file *file)
{
    pg_mapped_file_close(file->mapped);
    file->mapped = NULL;
}

struct pg_error *pg_stored_file_read(const struct pg_stored_file *file, uint64_t offset, size_t size, pg_buffer *room,
                                     struct pg_str *ret)
{
    if (file->mapped) {
        offset = PG_MIN(offset, file->size);
        *ret = (struct pg_str){pg_mapped_file_bytes(file->mapped).data + offset, PG_MIN(size, file->size - offset)};
        return NULL;
    }
    room->count = 0;
    PG_TRY(pg_input_read_at(file->input, offset, size, room));
    *ret = pg_buffer_str(room);
    return NULL;
}

void pg_stored_file_release(const struct pg_stored_file *file, uint64_t start, uint64_t end)
{
    if (!file->mapped)
        return;
    start -= start % file->release_unit;
    end = end < file->size ? end - end % file->release_unit : file->size;
    if (start < end)
        madvise((void *)(pg_mapped_file_bytes(file->mapped).data + start), end - start, MADV_DONTNEED);
}

struct pg_error *pg_stored_file_check(const struct pg_stored_file *file)
{
    if (!file->mapped || !pg_mapped_file_was_cut(file->mapped))
        return NULL;
    return pg_error_new(PG_ERROR_SYSTEM,
                        "%s: part of it vanished while it was being read\n"
                        "wait for the program that writes it to end, and try again",
                        pg_input_name(file->input));
}
