#include "convert/combine.h"

#include "base/sort.h"
#include "convert/namesakes.h"
#include "profile/gcc_fold.h"
#include "profile/merge.h"
#include "profile/summary.h"

static bool is_for_other_compiler(const struct pg_product *product, bool for_gcc)
{
    enum pg_compiler compiler = product->generated.producer.compiler;
    return compiler != PG_COMPILER_UNKNOWN && (compiler == PG_COMPILER_GCC) != for_gcc;
}

static size_t choose_leading(const pg_products *products, bool for_gcc)
{
    size_t best = 0;
    for (size_t i = 1; i < products->count; i++) {
        const struct pg_product *product = &products->items[i], *leader = &products->items[best];
        int order = PG_COMPARE(is_for_other_compiler(leader, for_gcc), is_for_other_compiler(product, for_gcc));
        if (order > 0 || (order == 0 && product->samples.used > leader->samples.used))
            best = i;
    }
    return best;
}

/* What keeps a profile from being added to the leading one, or NULL. */
static const char *difference(const struct pg_product *leading, const struct pg_product *other, bool for_gcc)
{
    struct pg_profile_kind a = leading->profile->kind, b = other->profile->kind;
    if (is_for_other_compiler(other, for_gcc) && !is_for_other_compiler(leading, for_gcc))
        return "only one of them was built by gcc";
    if (a.probes != b.probes)
        return "only one of them was built with pseudo-probes";
    if (a.flow_sensitive != b.flow_sensitive)
        return "only one of them has flow-sensitive discriminators";
    return a.contexts != b.contexts ? "only one of their profiles has full contexts" : NULL;
}

static void add_profile(struct pg_merger *merger, struct pg_product *leading, const struct pg_product *other)
{
    PG_AUTO_FREE struct pg_conflicts none = {0}; /* each function has one checksum by now */
    pg_merger_add(merger, other->profile, 1, &none);
    leading->profile->kind.preinlined |= other->profile->kind.preinlined;
    pg_count_add(&leading->review.stability.counts, other->review.stability.counts);
    pg_count_add(&leading->review.stability.difference, other->review.stability.difference);
    leading->review.unique_names |= other->review.unique_names;
}

/* A product that cannot share the leading one's profile loses its own. */
static void mark_combined(pg_products *products, bool for_gcc, pg_warnings *warnings)
{
    struct pg_product *leading = &pg_vec_last(products);
    for (struct pg_product *other = products->items; other < leading; other++) {
        const char *reason = difference(leading, other, for_gcc);
        other->is_combined = !reason;
        if (!reason)
            continue;
        pg_warn_hinted(warnings, PG_HINT_PROFILE_EACH, "%s cannot share a profile with %s, and is left out\n%s",
                       other->binary, leading->binary, reason);
        pg_product_profile_destroy(other->profile);
        other->profile = NULL;
    }
}

static struct pg_error *drop_namesakes(pg_products *products, const struct pg_request *request, pg_warnings *warnings)
{
    PG_AUTO_FREE PG_VEC(struct pg_binary_profile) parts = {0};
    uint32_t gcov_version = 0;
    PG_EACH (product, products) {
        if (!product->profile)
            continue;
        pg_vec_push(&parts,
                    (struct pg_binary_profile){product->opened, product->profile, &product->generated.ledgers.counts});
        if (request->write.format == PG_FORMAT_GCC)
            gcov_version = PG_MAX(gcov_version, pg_gcc_version(product->profile, request->write.gcov_version));
    }
    if (parts.count < 2)
        return NULL;
    PG_TRY(pg_drop_namesakes(parts.items, parts.count, gcov_version, request->threads, warnings));
    PG_EACH (part, &parts)
        if (part->counts->kept || !part->counts->dropped[PG_DROP_NAMESAKE])
            return NULL;
    return pg_error_hinted(
        PG_ERROR_BAD_INPUT, PG_HINT_PROFILE_EACH,
        "the combined profile would be empty\neach sampled function has the name of a different function");
}

static void add_others(pg_products *products)
{
    struct pg_product *leading = &pg_vec_last(products);
    PG_AUTO_MERGER struct pg_merger merger = {0};
    pg_merger_init(&merger, leading->profile);
    for (struct pg_product *other = products->items; other < leading; other++) {
        if (other->is_combined)
            add_profile(&merger, leading, other);
        pg_product_profile_destroy(other->profile);
        other->profile = NULL;
    }
}

struct pg_error *pg_products_combine(pg_products *products, const struct pg_request *request, pg_warnings *warnings)
{
    if (products->count < 2)
        return NULL;
    bool for_gcc = request->write.format == PG_FORMAT_GCC;
    size_t chosen = choose_leading(products, for_gcc);
    struct pg_product leading = products->items[chosen];
    memmove(products->items + chosen, products->items + chosen + 1, (products->count - chosen - 1) * sizeof leading);
    pg_vec_last(products) = leading;
    mark_combined(products, for_gcc, warnings);
    PG_TRY(drop_namesakes(products, request, warnings));
    add_others(products);
    pg_vec_last(products).review.functions = pg_profile_function_count(leading.profile, 1);

    size_t kept = 0;
    PG_EACH (product, products) {
        if (product->is_combined || product->profile)
            products->items[kept++] = *product;
        else
            pg_product_deinit(product);
    }
    products->count = kept;
    return NULL;
}

PG_DEFINE_SORT_BY(sort_by_samples, struct pg_product, a->samples.used < b->samples.used)

void pg_layouts_combine(pg_products *products, const struct pg_request *request, pg_warnings *warnings)
{
    sort_by_samples(products->items, products->count);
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
