/* Reads the shapes of a build's functions from its pseudo-probes. */
#pragma once

#include "refresh/shape_reader.h"

/* Adds the functions and their checksums, which a build keeps even if its probes were removed. */
struct pg_error *pg_shapes_read_descriptors(struct pg_shape_reader *reader, struct pg_elf *elf);

struct pg_error *pg_shapes_read_probes(struct pg_shape_reader *reader);
