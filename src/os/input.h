/* A file or pipe read from start to end. gzip and zstd are undone on the way, and "-" is standard input. */
#pragma once

#include "base/buffer.h"

struct pg_input;

struct pg_error *pg_input_open(const char *path, struct pg_input **ret);
void pg_input_close(struct pg_input *input);

static inline void pg_input_close_variable(struct pg_input **input)
{
    pg_input_close(*input);
}
#define PG_AUTO_INPUT PG_CLEANUP(pg_input_close_variable)

/* The path, for messages. */
const char *pg_input_name(const struct pg_input *input);

/* The first bytes, at least 16 unless the input is shorter. Looking consumes nothing. */
struct pg_str pg_input_head(const struct pg_input *input);

/* Appends `size` bytes to out, or fewer at the end. */
struct pg_error *pg_input_read(struct pg_input *input, size_t size, pg_buffer *out);

/* Whether the end came in the middle of compressed data. */
bool pg_input_was_cut(const struct pg_input *input);

/* The size as stored, or 0 for a pipe; and how much of that pg_input_read has used. */
uint64_t pg_input_size(const struct pg_input *input);
uint64_t pg_input_position(const struct pg_input *input);

/* Whether this is an uncompressed regular file, which any thread may read at any offset. */
bool pg_input_is_seekable(const struct pg_input *input);
struct pg_error *pg_input_read_at(const struct pg_input *input, uint64_t offset, size_t size, pg_buffer *out);

/* The descriptor, which the input keeps owning. */
int pg_input_descriptor(const struct pg_input *input);

#define PG_MAX_LOADED_SIZE (UINT64_C(4) << 30)

/* Appends all of an input from which nothing has been read. Fails if it is compressed and cut short, or is larger than
 * PG_MAX_LOADED_SIZE. A compressed input that would be too large is refused before it has taken much memory. */
struct pg_error *pg_input_read_whole(struct pg_input *input, pg_buffer *out);

/* Opens a file and does the same. */
struct pg_error *pg_input_load(const char *path, pg_buffer *out);
