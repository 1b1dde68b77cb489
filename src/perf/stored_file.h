/* A recording that is an uncompressed regular file, so that any thread may read any part of it.
 *
 * The file is mapped into memory if it can be, because copying it out of the page cache takes about as long as parsing
 * it. Another program may then change the bytes at any moment, so a parser must stay within bounds even if a byte
 * differs when it is read again. */
#pragma once

#include "os/input.h"
#include "os/mapped_file.h"
#include "perf/samples.h"

struct pg_stored_file {
    const struct pg_input *input;
    uint64_t size;
    struct pg_mapped_file *mapped; /* NULL if the file is read by copying */
    uint64_t release_unit;
};

/* Fills a zeroed struct. The input must be seekable, and must stay open for as long as the file is. */
struct pg_error *pg_stored_file_open(struct pg_stored_file *file, const struct pg_input *input,
                                     const struct pg_recording_options *options);

/* Accepts a zeroed struct. */
void pg_stored_file_close(struct pg_stored_file *file);

/* Sets *ret to `size` bytes, or fewer at the end of the file. They are in the mapping, or else replace what `room`
 * held. */
struct pg_error *pg_stored_file_read(const struct pg_stored_file *file, uint64_t offset, size_t size, pg_buffer *room,
                                     struct pg_str *ret);

/* Says that the reader has passed from `start` to `end` and is done with all that comes before `end`, so that the
 * process need not keep those pages. They can still be read. */
void pg_stored_file_release(const struct pg_stored_file *file, uint64_t start, uint64_t end);

/* An error if the file was cut short while it was mapped, so that zeros were read in place of its bytes. */
struct pg_error *pg_stored_file_check(const struct pg_stored_file *file);
