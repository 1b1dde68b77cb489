/* Bytes of profgen's own at the end of a perf.data file. They hold the counts of rare code.
 *
 * The bytes are followed by their size in 64 bits and by a magic string. No section of the header covers any of this,
 * so perf and other readers of the file never see it. */
#pragma once

#include "os/input.h"

/* Appends the appendix to `out`, if the input has one. The input must be seekable, and `name` is for messages. */
struct pg_error *pg_data_appendix_read(const struct pg_input *input, const char *name, pg_buffer *out);

/* Fails unless the file is one to which pg_data_appendix_replace can add. */
struct pg_error *pg_data_appendix_check(const char *path);

/* Replaces the file atomically by one with this appendix in place of any earlier one, or with none if it is empty. */
struct pg_error *pg_data_appendix_replace(const char *path, struct pg_str appendix);
