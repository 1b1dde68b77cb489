/* Reads the shapes of a build's functions from its debug information. */
#pragma once

#include "refresh/shape_reader.h"

struct pg_error *pg_shapes_read_lines(struct pg_shape_reader *reader, const pg_ranges *wanted);

/* Reads the code under the symbols that may belong to the profile's functions, and notes the rest as unread. */
struct pg_error *pg_shapes_read_profiled_lines(struct pg_shape_reader *reader);
