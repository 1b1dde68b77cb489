/* What a conversion makes of one binary. */
#pragma once

#include "convert/request.h"
#include "convert/review.h"

struct pg_product {
    const char *binary;                /* its path */
    struct pg_binary *opened;          /* the collection owns it */
    bool is_stripped, has_relocations; /* of the binary */

    char *path;             /* where the bytes are to go; "-" is standard output */
    pg_buffer bytes;        /* of that file; empty if the request keeps the profiles */
    pg_buffer symbol_order; /* Propeller's second file */

    /* NULL unless the request keeps the profiles. A caller that takes the profile sets this to NULL. */
    struct pg_profile *profile;
    bool is_combined; /* its counts were added to the last product, so it has no bytes and no profile of its own */

    struct pg_counted_blocks blocks; /* for Propeller */

    /* With `keep_gcc_profiles`, and if the counters have no contexts: that profile, or else why there is none. */
    struct pg_profile *gcc_profile;
    struct pg_error *gcc_error;

    struct pg_unwind_stats samples;
    bool lacks_some_periods;
    struct pg_generate_stats generated; /* with all three ledgers */
    struct pg_review review;            /* of a layout, only the stability and functions; zero for counters */
};

typedef PG_VEC(struct pg_product) pg_products;

/* Fills a zeroed product, all but its path, on up to `threads` threads. It takes the binary's counters. Products of
 * different binaries may be made at once. Release the product after a failure too. */
struct pg_error *pg_product_make(struct pg_product *product, const struct pg_request *request,
                                 const struct pg_collection *collection, struct pg_tracked *tracked, unsigned threads,
                                 pg_warnings *warnings);

/* Turns the product's profile into its bytes. pg_product_make does that unless profiles are kept or combined. */
struct pg_error *pg_product_encode(struct pg_product *product, const struct pg_request *request, unsigned threads);

/* Gives the last product Propeller's files for the blocks of all. pg_product_make does that unless they are combined.
 */
void pg_products_lay_out(struct pg_product *products, size_t count, unsigned threads, pg_warnings *warnings);

void pg_product_deinit(struct pg_product *product);

/* Releases a profile that was taken from a product. Accepts NULL. */
void pg_product_profile_destroy(struct pg_profile *profile);
