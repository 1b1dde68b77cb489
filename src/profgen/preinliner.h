/* The pre-inliner: decides over the whole program which calls the compiler should inline, and keeps only their
 * contexts. */
#pragma once

#include "profgen/generator.h"

/* Calls up to `cold` are cold, and those from `hottest` on get the largest allowance. */
void pg_preinline(struct pg_generator *generator, uint64_t cold, uint64_t hottest);
