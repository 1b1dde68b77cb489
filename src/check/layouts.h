/* How much of a layout fits a build: BOLT's traces, Propeller's clusters or Propeller's order of symbols. None of them
 * holds a checksum, so they are compared with the binary's instructions. */
#pragma once

#include "check/result.h"
#include "refresh/target.h"

/* Traces and clusters are recognised by their first line. An order of symbols is only a list of names, so its path must
 * end in ".order". */
bool pg_is_layout(struct pg_str bytes, const char *path);

/* Fills a zeroed result, whose losses are in no order. Traces are of one binary. Clusters need binaries with maps of
 * their blocks. */
struct pg_error *pg_check_layout(struct pg_str bytes, const char *path, const pg_target_build *target,
                                 struct pg_check *ret);
