/* The number of threads for a user who has not chosen one. */
#pragma once

#include "convert/request.h"

/* No more than the process has CPUs for, and no more than pay for themselves on the request's files. Where their size
 * is not known, as with a pipe, only the CPUs count. */
unsigned pg_default_threads(const struct pg_request *request);
