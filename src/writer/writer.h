/* Turning a profile into the bytes of a file. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

enum pg_format { PG_FORMAT_TEXT, PG_FORMAT_BINARY, PG_FORMAT_EXTBINARY, PG_FORMAT_GCC };

struct pg_write_options {
    enum pg_format format;
    bool md5, compress;    /* ext-binary only */
    uint64_t gcov_version; /* 0 for the profile's own */
};

/* Reads "text", "binary", "extbinary" or "gcc". */
struct pg_error *pg_format_parse(const char *name, enum pg_format *ret);

/* Lets a long job fail at its start. */
struct pg_error *pg_write_options_check(const struct pg_write_options *options);

/* Fails for an output that is too large for pg_input_load. */
struct pg_error *pg_check_loadable_size(uint64_t size);

/* Appends to out. Fails if the format cannot hold the profile, or the reader would not take it back. Changes no count.
 */
struct pg_error *pg_profile_encode(struct pg_profile *profile, const struct pg_write_options *options, pg_buffer *out);

/* The same into a file, through pg_output_write. */
struct pg_error *pg_profile_write(struct pg_profile *profile, const struct pg_write_options *options, const char *path);
