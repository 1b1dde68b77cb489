/* Converts stores, and directories of recordings of mixed builds.
 *
 * Each stored build is converted with its own binary, and its profile is refreshed onto the binary of the request. A
 * build counts if most of its sampled functions are found there, or if it ran at the same path as such a build. The
 * profiles are then added up, each weighing as much as the branches that it stands for, less with age.
 *
 * A layout is made of addresses, so it takes only the samples of the very build that the request names. */
#pragma once

#include "convert/product.h"
#include "convert/stored_input.h"

/* Fills a zeroed product for the request's binary of that index, as pg_product_make does. */
struct pg_error *pg_stored_product_make(struct pg_product *product, struct pg_stored_input *input,
                                        const struct pg_request *request, const struct pg_collection *collection,
                                        size_t index, pg_warnings *warnings);
