/* Reading a sample profile in any format, which is detected from the first bytes.
 *
 * Each function fills an empty profile. After an error the profile holds a part of the file, and must still be
 * released. Damage is PG_ERROR_BAD_INPUT, and a newer version of a format is PG_ERROR_UNSUPPORTED. */
#pragma once

#include "profile/profile.h"
#include "reader/profile_file.h"

/* `name` is for messages. The profile keeps no pointer into the bytes. A zeroed `file`, unless it is NULL,
 * receives a description of the file. */
struct pg_error *pg_profile_decode(struct pg_profile *profile, struct pg_str bytes, const char *name,
                                   struct pg_profile_file *file);

/* The path may be "-" for standard input, and the file may be compressed with gzip or zstd. */
struct pg_error *pg_profile_read(struct pg_profile *profile, const char *path);

/* The same, and describes the file in a zeroed `file`. */
struct pg_error *pg_profile_read_file(struct pg_profile *profile, const char *path, struct pg_profile_file *file);
