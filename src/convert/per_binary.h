/* Choosing the binaries of a collection that get a product, and making those products side by side. */
#pragma once

#include "convert/product.h"

/* Appends the products in the order of the collection's binaries. The warnings and the error are those that making
 * them one after another would give, whatever the number of threads. */
struct pg_error *pg_products_make(const struct pg_request *request, struct pg_collection *collection, pg_products *ret,
                                  pg_warnings *warnings);
