/* The list of where the samples fell, which --all-binaries adds to the summary and to --stats. */
#pragma once

#include "base/json.h"
#include "collect/collection.h"

/* Both do nothing without --all-binaries. The second adds a member to the open object. */
void sampled_files_say(const struct pg_collection *collection);
void sampled_files_put(const struct pg_collection *collection, struct pg_json *json);
