/* How much of a profile the compiler of a build can still use. src/refresh finds where everything is now, and the
 * check counts what the compiler would look for in the right place. */
#pragma once

#include "check/result.h"

struct pg_check_request {
    const char *profile;         /* or BOLT's traces, or one of Propeller's files */
    const char *const *binaries; /* at least one; a function may be in any of them */
    size_t binary_count;
    struct pg_binary_options binary_options;
    unsigned threads;
};

/* Fills a zeroed result. Release it after a failure too. */
struct pg_error *pg_check_profile(const struct pg_check_request *request, struct pg_check *ret);
void pg_check_deinit(struct pg_check *check);
