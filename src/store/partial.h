/* The sums of one part of some stores, which one machine of a cluster hands to another.
 *
 *     "PGSUMS\n", and 4 bytes each for the version and for the CRC-32 of all that follows
 *     the query's members, and the builds' sums with their members in their order
 *
 * Numbers, strings and lists are as in file.h. A number of 128 bits is two numbers, the lower half first. */
#pragma once

#include "store/query.h"
#include "store/sum.h"

#define PG_PARTIAL_SUMS_MAGIC "PGSUMS\n"

/* The sums must be sealed. */
void pg_partial_sums_encode(const struct pg_store_query *query, const pg_build_sums *sums, pg_buffer *out);

/* Fills an empty list, which must be released after a failure too. `path` is for messages. */
struct pg_error *pg_partial_sums_decode(struct pg_str bytes, const char *path, struct pg_store_query *ret_query,
                                        pg_build_sums *ret);
