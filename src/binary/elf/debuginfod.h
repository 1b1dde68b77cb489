/* Fetches files by build id through elfutils' libdebuginfod, which asks only the servers in DEBUGINFOD_URLS. */
#pragma once

#include "base/error.h"

enum pg_fetched_kind { PG_FETCH_DEBUG_INFO, PG_FETCH_EXECUTABLE };

/* `build_id` is in hexadecimal. *ret gets the file's path in the library's cache, which the caller frees. It gets NULL
 * if no server is named or none has the file. It is an error if the servers could not be asked. */
struct pg_error *pg_debuginfod_fetch(const char *build_id, enum pg_fetched_kind kind, char **ret);
