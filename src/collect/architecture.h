/* Whether a recording comes from a machine of another architecture than a binary. */
#pragma once

#include "collect/collection.h"

/* An error that names both architectures if anything in the recordings shows another one than the binary's, and
 * otherwise NULL. Ask only once the samples have turned out not to fit, because the evidence can mislead: a file at a
 * recorded path may be this machine's, and a tool that rewrites a recording may note its own machine. */
struct pg_error *pg_check_architecture(const struct pg_collection *collection, const struct pg_binary *binary);
