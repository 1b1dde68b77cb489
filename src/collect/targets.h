/* The targets of a collection, and which of them each mapping is of. */
#pragma once

#include "collect/collection.h"

/* Takes the binary, unless there is a principal, whose it is. */
struct pg_error *pg_targets_add(struct pg_collection *collection, struct pg_binary *binary,
                                struct pg_target *principal);
void pg_target_destroy(struct pg_target *target, unsigned threads);

/* As pg_sink's `place`; an image's binary is an index of the targets, its file an id among the collection's files,
 * and its copy, unless that is 0, counts the collection's copies from 1. */
struct pg_error *pg_targets_place(struct pg_collection *collection, const struct pg_mapping *mapping,
                                  struct pg_image *ret);
