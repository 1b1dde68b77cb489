#include "convert/product.h"

#include "base/phases.h"
#include "collect/diagnosis.h"
#include "collect/sample_ledger.h"
#include "reader/reader.h"

static struct pg_error *generate(const struct pg_request *request, const struct pg_generate_options *options,
                                 struct pg_tracked *tracked, struct pg_profile *profile,
                                 struct pg_generate_stats *stats)
{
    if (request->counter_files.count)
        PG_TRY(pg_counters_read_text(&tracked->counters, tracked->binary, request->counter_files.items,
                                     request->counter_files.count, &options->counters_text,
                                     pg_uses_probes(tracked->binary, options), options->threads));
    if (!request->sample_profile)
        return pg_build_profile(tracked->binary, &tracked->counters, options, profile, stats);
    PG_TRY(pg_profile_read(profile, request->sample_profile));
    return pg_refine_profile(tracked->binary, options, profile, stats);
}

static struct pg_error *encode(struct pg_product *product, struct pg_write_options options, pg_warnings *warnings)
{
    pg_phase("encode");
    if (options.md5 && options.format == PG_FORMAT_EXTBINARY && product->review.unique_names)
        pg_warn_hinted(warnings, PG_HINT_NO_MD5,
                       "with hashes in place of names, clang will not find the functions whose names have a .__uniq "
                       "suffix");
    PG_TRY(pg_profile_encode(product->profile, &options, &product->bytes));
    pg_product_profile_destroy(product->profile);
    product->profile = NULL;
    return NULL;
}

struct pg_error *pg_product_make(struct pg_product *product, const struct pg_request *request,
                                 const struct pg_collection *collection, struct pg_tracked *tracked, unsigned threads,
                                 pg_warnings *warnings)
{
    product->binary = tracked->binary->elf->path;
    product->samples = tracked->stats;
    if (request->recordings.count)
        PG_TRY(pg_collection_diagnose(collection, tracked, warnings));
    struct pg_generate_options options = pg_request_generate_options(request, request->write.format);
    options.threads = threads;

    pg_phase("build_profile");
    if (request->skip_symbolization) {
        PG_TRY(pg_prepare_counters(tracked->binary, &tracked->counters, &options, &product->generated));
        PG_TRY(pg_counters_write_text(&tracked->counters, tracked->binary, &options.counters_text, &product->bytes));
        product->generated.ledgers.samples = pg_sample_ledger(collection, &tracked->stats);
        return pg_check_loadable_size(product->bytes.count);
    }
    product->profile = pg_alloc(1, sizeof *product->profile);
    PG_TRY(generate(request, &options, tracked, product->profile, &product->generated));
    product->generated.ledgers.samples = pg_sample_ledger(collection, &tracked->stats);

    pg_phase("review_profile");
    struct pg_review_subject subject = {product->binary, product->profile, &product->generated};
    PG_TRY(pg_review_profile(subject, request->density_cutoff, request->density_threshold, &product->review, warnings));
    return request->keep_profiles ? NULL : encode(product, request->write, warnings);
}

void pg_product_profile_destroy(struct pg_profile *profile)
{
    if (profile)
        pg_profile_deinit(profile);
    free(profile);
}

void pg_product_deinit(struct pg_product *product)
{
    free(product->path);
    free(product->bytes.items);
    pg_product_profile_destroy(product->profile);
    *product = (struct pg_product){0};
}
