/* Making an input readable twice. */
#pragma once

#include "os/input.h"

/* Copies the rest of the input to a file in $TMPDIR that has no name, and opens that. */
struct pg_error *pg_spool(struct pg_input *input, struct pg_input **ret);
