/* The files of a conversion: which inputs are the same, what the outputs are called, and writing them safely. */
#pragma once

#include "convert/product.h"

/* Appends the paths in their order, but of those that lead to one regular file only the first. */
void pg_list_distinct_files(struct pg_paths paths, pg_words *ret);

/* Fails if an output that the request names is one of its inputs, so that the mistake shows before the long work. It
 * also protects the inputs that turn out not to be needed. */
struct pg_error *pg_check_named_files(const struct pg_request *request);

/* Sets each product's path. Binaries of the same name give NAME.prof, NAME.2.prof and so on. */
void pg_name_outputs(const struct pg_request *request, pg_products *products);

/* See pg_conversion_write. */
struct pg_error *pg_write_outputs(const struct pg_request *request, const pg_products *products);
