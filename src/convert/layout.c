#include "convert/layout.h"

const char *pg_bolt_flags(bool has_relocations)
{
    return has_relocations
               ? "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold -split-eh"
               : "-reorder-blocks=ext-tsp";
}

static bool has_fewer_samples(const struct pg_product *a, const struct pg_product *b, const void *context)
{
    (void)context;
    return a->samples.used < b->samples.used;
}

PG_DEFINE_SORT(sort_by_samples, struct pg_product, has_fewer_samples)

void pg_layouts_combine(pg_products *products, const struct pg_request *request, pg_warnings *warnings)
{
    sort_by_samples(products->items, products->count, NULL);
    struct pg_product *leading = &pg_vec_last(products);
    for (struct pg_product *other = leading; other-- > products->items;) {
        if (request->write.format == PG_FORMAT_BOLT) {
            pg_warn_hinted(warnings, PG_HINT_PROFILE_EACH, "%s is left out\nBOLT's traces can be of only one binary",
                           other->binary);
            pg_product_deinit(other);
            continue;
        }
        pg_count_add(&leading->review.stability.counts, other->review.stability.counts);
        pg_count_add(&leading->review.stability.difference, other->review.stability.difference);
        other->is_combined = true;
    }
    if (request->write.format == PG_FORMAT_BOLT) {
        products->items[0] = *leading;
        products->count = 1;
    } else {
        pg_products_lay_out(products->items, products->count, request->threads, warnings);
    }
}
