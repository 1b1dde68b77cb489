/* Telling the user's own programs and libraries from the rest of what a recording sampled, and which compiler built
 * them. This takes a pass over the recordings of its own, because the format decides how samples are counted. */
#pragma once

#include "collect/collection.h"
#include "convert/request.h"

struct pg_file_samples {
    char *path;
    uint64_t samples;
};

/* Start from a zeroed one. */
struct pg_own_code {
    PG_VEC(char *) binaries; /* the most sampled first */
    bool is_from_gcc;        /* gcc compiled most of the sampled code of the first */

    PG_VEC(struct pg_file_samples) sampled; /* with `find_own_binaries`: every sampled file, the most sampled first */
};

/* With `find_own_binaries` in the request, a binary is the user's own if it was sampled, has debug information, and
 * is no file of the system's. One of the request's `programs` may lie anywhere, but if its debug information is a
 * separate file and it lies among the system's, as with make or python3, it counts only for lack of any other.
 * Finding none is an error, and a much sampled file that lacks only the debug information gets a warning.
 *
 * Otherwise the request's sampled binaries are taken as they are, and there may be none. */
struct pg_error *pg_own_code_find(struct pg_own_code *ret, const struct pg_request *request, pg_warnings *warnings);
void pg_own_code_deinit(struct pg_own_code *code);

/* Whether a path, as a recording names it, is in a directory of the distribution's or is a compiler's runtime library.
 */
bool pg_is_system_file(struct pg_str path);

/* For a finished collection of all binaries: warns of each file of the user's whose samples are left out because
 * another build is at its path now. */
void pg_warn_of_replaced_files(const struct pg_collection *collection, pg_warnings *warnings);
