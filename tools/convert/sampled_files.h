/* The list of where the samples fell, which --all-binaries adds to the summary and to --stats. */
#pragma once

#include "base/buffer.h"
#include "collect/collection.h"

/* Both do nothing without --all-binaries. The second appends a JSON member and the comma after it. */
void sampled_files_say(const struct pg_collection *collection);
void sampled_files_put(const struct pg_collection *collection, pg_buffer *out);
