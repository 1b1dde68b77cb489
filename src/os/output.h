/* Writing a result without ever leaving half of one. */
#pragma once

#include "base/error.h"
#include "base/str.h"

/* A regular file is replaced by renaming, and keeps its permissions and any symbolic link to it. Devices and pipes
 * are written in place, and "-" is standard output. Fails for a file that pg_overwrite_check refuses. */
struct pg_error *pg_output_write(const char *path, struct pg_str bytes);
