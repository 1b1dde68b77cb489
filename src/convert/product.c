#include "convert/product.h"

#include "base/phases.h"
#include "check/plain_names.h"
#include "collect/diagnosis.h"
#include "convert/losses.h"
#include "convert/namesakes.h"
#include "counters/scale.h"
#include "profgen/generate.h"
#include "profile/gcc_fold.h"
#include "reader/reader.h"
#include "writer/propeller/propeller.h"

/* Reads the counters if they come from files, and measures their stability. */
static struct pg_error *complete_counters(const struct pg_request *request, const struct pg_generate_options *options,
                                          bool for_probes, const struct pg_tracked *tracked,
                                          struct pg_counters *counters, struct pg_product *product)
{
    if (request->counter_files.count)
        PG_TRY(pg_counters_read_text(counters, tracked->binary, request->counter_files.items,
                                     request->counter_files.count, &options->counters_text, for_probes,
                                     options->threads));
    product->lacks_some_periods = counters->lacks_some_periods;
    if (tracked->is_rescaled)
        product->review.stability = tracked->sampled_stability;
    else if (request->only_addresses && request->recordings.count)
        product->review.stability = tracked->address_stability;
    else
        product->review.stability = pg_stability_measure(counters, &tracked->loop_excess);
    return NULL;
}

/* llvm-profgen too adds them to no other kind of profile. */
static struct pg_error *add_vtable_loads(struct pg_tracked *tracked, const struct pg_generate_options *options,
                                         struct pg_counters *counters)
{
    bool by_probes = pg_uses_probes(tracked->binary, options);
    if (by_probes || counters->kind != PG_CONTEXTS_NONE)
        return pg_error_hinted(PG_ERROR_USAGE, by_probes ? PG_HINT_BY_LINES : PG_HINT_IGNORE_STACKS,
                               "vtable counts need a flat profile by lines, but %s would get one %s",
                               tracked->binary->elf->path, by_probes ? "by probes" : "with contexts");
    pg_tally_take(&counters->vtable_loads, &tracked->vtable_loads);
    counters->vtables = &tracked->vtables;
    return NULL;
}

static struct pg_error *generate(const struct pg_request *request, const struct pg_generate_options *options,
                                 struct pg_tracked *tracked, struct pg_counters *counters, struct pg_product *product)
{
    struct pg_binary *binary = tracked->binary;
    if (request->sample_profile) {
        PG_TRY(pg_profile_read(product->profile, request->sample_profile));
        return pg_refine_profile(binary, options, product->profile, &product->generated);
    }
    PG_TRY(complete_counters(request, options, pg_uses_probes(binary, options), tracked, counters, product));
    if (request->accesses.count)
        PG_TRY(add_vtable_loads(tracked, options, counters));
    return pg_build_profile(binary, counters, options, product->profile, &product->generated);
}

/* What a product is made from. */
struct product_source {
    const struct pg_request *request;
    struct pg_tracked *tracked;
    struct pg_ledger samples;
    unsigned threads;
    pg_warnings *warnings;
};

static struct pg_generate_options options_for(const struct product_source *source, enum pg_format format)
{
    struct pg_generate_options options = pg_request_generate_options(source->request, format);
    options.threads = source->threads;
    return options;
}

static struct pg_error *make_profile(struct pg_product *product, const struct product_source *source,
                                     enum pg_format format, struct pg_counters *counters)
{
    const struct pg_request *request = source->request;
    struct pg_generate_options options = options_for(source, format);
    pg_phase("build_profile");
    product->profile = pg_alloc(1, sizeof *product->profile);
    PG_TRY(generate(request, &options, source->tracked, counters, product));
    product->generated.ledgers.samples = source->samples;

    pg_phase("review_profile");
    if (options.for_gcc) {
        struct pg_binary_profile own = {product->opened, product->profile, &product->generated.ledgers.counts};
        PG_TRY(pg_drop_namesakes(&own, 1, pg_gcc_version(product->profile, options.gcov_version), source->threads,
                                 source->warnings));
    }

    /* gcc leaves out the symbols of static functions, but its own format names them by their symbols. */
    if (product->generated.producer.compiler != PG_COMPILER_GCC)
        pg_warn_of_plain_names(product->profile, source->tracked->binary, source->warnings);
    struct pg_review_subject subject = {product->binary, product->profile, &product->generated, source->threads};
    return pg_review_profile(subject, request->density_cutoff,
                             request->judge_by_density ? request->density_threshold : 0, &product->review,
                             source->warnings);
}

/* GCC's profile cannot be derived from LLVM's, which has lost GCC's names and discriminators. It is made while the
 * binary is still open, from a copy of the counters. Its warnings would only repeat those of the other profile. */
static struct pg_error *make_gcc_profile(struct pg_product *product, struct product_source source)
{
    PG_CLEANUP(pg_warnings_deinit) pg_warnings warnings = {0};
    PG_CLEANUP(pg_product_deinit) struct pg_product for_gcc = {.binary = product->binary, .opened = product->opened};
    PG_AUTO_COUNTERS struct pg_counters counters = {0};
    pg_counters_copy_flat(&counters, &source.tracked->counters);
    source.warnings = &warnings;
    struct pg_error *error = make_profile(&for_gcc, &source, PG_FORMAT_GCC, &counters);
    if (pg_error_is(error, PG_ERROR_NO_MEMORY))
        return error;
    product->gcc_error = error;
    if (!error) {
        product->gcc_profile = for_gcc.profile;
        for_gcc.profile = NULL;
    }
    return NULL;
}

struct pg_error *pg_product_encode(struct pg_product *product, const struct pg_request *request, unsigned threads)
{
    pg_phase("encode");
    struct pg_write_options options = request->write;
    options.threads = threads;
    PG_TRY(pg_profile_encode(product->profile, &options, &product->bytes));
    pg_product_profile_destroy(product->profile);
    product->profile = NULL;
    return NULL;
}

void pg_products_lay_out(struct pg_product *products, size_t count, unsigned threads, pg_warnings *warnings)
{
    PG_AUTO_FREE struct pg_counted_blocks **blocks = (struct pg_counted_blocks **)pg_alloc(count, sizeof *blocks);
    PG_AUTO_FREE struct pg_dropped_layouts *dropped = pg_alloc(count, sizeof *dropped);
    for (size_t i = 0; i < count; i++)
        blocks[i] = &products[i].blocks;
    PG_CLEANUP(pg_function_groups_deinit) struct pg_function_groups groups = {0};
    pg_function_groups_init(&groups, blocks, count, dropped);
    for (size_t i = 0; i < count; i++) {
        struct pg_ledger *ranges = &products[i].generated.ledgers.ranges;
        pg_ledger_drop(ranges, PG_DROP_LAYOUT_NAMESAKE, dropped[i].ranges);
        ranges->kept -= PG_MIN(dropped[i].ranges, ranges->kept);
        pg_warn_of_namesakes((struct pg_namesake_loss){products[i].binary, PG_DROP_LAYOUT_NAMESAKE, ranges,
                                                       dropped[i].hottest, count > 1, false},
                             warnings);
    }
    struct pg_product *last = &products[count - 1];
    pg_propeller_write(&groups, blocks, count, threads, (struct pg_propeller_files){&last->bytes, &last->symbol_order});
    last->review.functions = groups.all.count;
}

static struct pg_error *encode_counters(struct pg_product *product, const struct product_source *source)
{
    const struct pg_request *request = source->request;
    const struct pg_output_format *format = pg_request_format(request);
    struct pg_generate_options options = options_for(source, request->write.format);
    struct pg_tracked *tracked = source->tracked;
    struct pg_ledgers *ledgers = &product->generated.ledgers;
    pg_phase("prepare_counters");
    if (format->is_layout) {
        if (!request->skip_symbolization)
            PG_TRY(complete_counters(request, &options, false, tracked, &tracked->counters, product));
        pg_counters_sum(&tracked->counters, options.threads);
        if (!request->skip_symbolization)
            pg_counters_to_samples(&tracked->counters);
        ledgers->ranges = tracked->counters.ledger;
    } else {
        PG_TRY(pg_prepare_counters(tracked->binary, &tracked->counters, &options, &product->generated));
    }
    ledgers->samples = source->samples;

    pg_phase("encode");
    struct pg_counted_binary counted = {.binary = tracked->binary,
                                        .counters = &tracked->counters,
                                        .addresses = &options.counters_text,
                                        .threads = options.threads,
                                        .ranges = &ledgers->ranges,
                                        .blocks = &product->blocks,
                                        .warnings = source->warnings};
    PG_TRY(format->encode_counters(&counted, &product->bytes));
    pg_ledger_divide(&ledgers->ranges, pg_periods_mean(tracked->counters.periods));
    if (format->is_layout)
        pg_warn_of_losses(ledgers, product->binary, source->warnings);
    if (product->blocks.binary && !request->combine)
        pg_products_lay_out(product, 1, source->threads, source->warnings);
    return pg_check_loadable_size(product->bytes.count);
}

struct pg_error *pg_product_make(struct pg_product *product, const struct pg_request *request,
                                 const struct pg_collection *collection, struct pg_tracked *tracked, unsigned threads,
                                 pg_warnings *warnings)
{
    product->binary = tracked->found && tracked->file ? pg_recorded_file_path(&collection->files, tracked->file)
                                                      : tracked->binary->elf->path;
    product->opened = tracked->binary;
    product->is_stripped = !pg_elf_has_symbol_table(tracked->binary->elf);
    product->has_relocations = pg_elf_has_relocations(tracked->binary->elf);
    product->samples = tracked->stats;
    product->lacks_some_periods = tracked->counters.lacks_some_periods;
    if (request->recordings.count)
        PG_TRY(pg_collection_diagnose(collection, tracked, warnings));
    struct product_source source = {request, tracked, tracked->samples, threads, warnings};
    if (pg_request_format(request)->encode_counters)
        return encode_counters(product, &source);
    if (request->keep_gcc_profiles && request->recordings.count && !pg_collection_has_stacks(collection))
        PG_TRY(make_gcc_profile(product, source));
    PG_TRY(make_profile(product, &source, request->write.format, &tracked->counters));
    return request->keep_profiles || request->combine ? NULL : pg_product_encode(product, request, threads);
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
    free(product->symbol_order.items);
    pg_product_profile_destroy(product->profile);
    pg_product_profile_destroy(product->gcc_profile);
    pg_error_destroy(product->gcc_error);
    pg_counted_blocks_deinit(&product->blocks);
    *product = (struct pg_product){0};
}
