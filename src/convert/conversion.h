/* One conversion, from a request to a result. Every command and the library convert through it, so that all of them
 * decide alike which binaries get a profile, what is an error and what only a warning, and where the files go.
 *
 *     PG_AUTO_CONVERSION struct pg_conversion conversion = {0};
 *     struct pg_error *error = pg_convert(&request, &conversion);
 *     ... show conversion.warnings, which are there after an error too ...
 *     error = error ? error : pg_conversion_write(&conversion);
 */
#pragma once

#include "convert/own_code.h"
#include "convert/product.h"
#include "convert/stored.h"
#include "profgen/listing.h"

struct pg_conversion {
    const struct pg_request *request; /* the caller's, or `completed` if that left the binaries or the format open */
    struct pg_request completed;
    struct pg_own_code own_code;
    struct pg_collection collection; /* the binaries, and what is known of the recordings */
    struct pg_stored_input stored;   /* empty unless the request reads stores */

    /* In the order of the request's binaries, and then of those that were found. After success there is at least one.
     */
    pg_products products;
    pg_warnings warnings;
};

/* Computes everything and writes nothing. The conversion must be zeroed but for any warnings of the caller's, and the
 * request must outlive it. Release it after a failure too.
 *
 * Among several binaries, one that has no samples or was only found gets a warning in place of its product. If a binary
 * changes meanwhile, that is the error. */
struct pg_error *pg_convert(const struct pg_request *request, struct pg_conversion *conversion);

/* In place of pg_convert: appends the disassembly of the request's only binary, as a profile would see it. */
struct pg_error *pg_convert_to_listing(const struct pg_request *request, const struct pg_listing_options *listing,
                                       struct pg_conversion *conversion, pg_buffer *out);

/* In place of pg_convert, for a request whose query names a part: appends the partial sums of its stores. */
struct pg_error *pg_convert_to_partial_sums(const struct pg_request *request, struct pg_conversion *conversion,
                                            pg_buffer *out);

/* Writes each product's bytes to its path. If one of them would replace an input or another output, it writes none and
 * leaves no new directory. */
struct pg_error *pg_conversion_write(const struct pg_conversion *conversion);

void pg_conversion_deinit(struct pg_conversion *conversion);
#define PG_AUTO_CONVERSION __attribute__((cleanup(pg_conversion_deinit)))
