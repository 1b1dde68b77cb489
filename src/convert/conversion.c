#include "convert/conversion.h"

#include <inttypes.h>
#include <math.h>

#include "base/phases.h"
#include "base/sort.h"
#include "base/thread_pool.h"
#include "base/threads.h"
#include "binary/main_producer.h"
#include "collect/diagnosis.h"
#include "convert/combine.h"
#include "convert/files.h"
#include "store/partial.h"

static struct pg_error *open_binaries(const struct pg_request *request, struct pg_conversion *conversion)
{
    pg_phase("open_binaries");
    struct pg_collection *collection = &conversion->collection;
    struct pg_collection_options options = pg_request_collection_options(request);
    conversion->request = request;
    pg_collection_init(collection, &options);

    PG_AUTO_FREE pg_words distinct = {0};
    pg_list_distinct_files(request->binaries, &distinct);
    PG_EACH (path, &distinct) {
        PG_TRY(pg_collection_add_binary(collection, *path));
        const struct pg_binary *binary = collection->tracked.items[collection->tracked.count - 1]->binary;
        PG_TRY(pg_request_check_binary(request, binary));
        if (request->observer.opened)
            PG_TRY(request->observer.opened(request->observer.context, binary));
    }
    return NULL;
}

static struct pg_error *read_recordings(const struct pg_request *request, struct pg_conversion *conversion)
{
    pg_phase("read_recordings");
    PG_EACH (path, &request->recordings)
        PG_TRY(pg_collection_read(&conversion->collection, *path, &conversion->warnings));
    PG_EACH (path, &request->accesses)
        PG_TRY(pg_collection_read_accesses(&conversion->collection, *path, &conversion->warnings));
    pg_phase("merge_counters");
    struct pg_collection *collection = &conversion->collection;
    PG_TRY(pg_collection_finish(collection));
    return pg_contributors_review(&collection->contributors, &collection->tracked, request->ignore_build_id,
                                  &conversion->warnings);
}

/* The making of one product. */
struct product_attempt {
    struct pg_tracked *tracked;
    struct pg_product product;
    pg_warnings warnings;
    struct pg_error *error;
};

struct job {
    const struct pg_request *request;
    const struct pg_collection *collection;
    PG_VEC(struct product_attempt) attempts;
    struct pg_keyed *largest_first; /* the values are indexes of attempts */
    double total_size;
};

static void job_deinit(struct job *job)
{
    PG_EACH (attempt, &job->attempts) {
        pg_product_deinit(&attempt->product);
        pg_warnings_deinit(&attempt->warnings);
        pg_error_destroy(attempt->error);
    }
    free(job->attempts.items);
    free(job->largest_first);
}

/* An estimate of the work, in no particular unit. */
static uint64_t size_of(const struct product_attempt *attempt)
{
    return pg_counter_set_waiting(&attempt->tracked->counters.ranges) + 1;
}

/* A binary gets its share of the threads, rounded up, so that a program among its small libraries has them all. */
static struct pg_error *make(void *context, size_t rank)
{
    struct job *job = context;
    struct product_attempt *attempt = &job->attempts.items[job->largest_first[rank].value];
    unsigned threads = (unsigned)ceil(job->request->threads * ((double)size_of(attempt) / job->total_size));
    attempt->error = pg_product_make(&attempt->product, job->request, job->collection, attempt->tracked, threads,
                                     &attempt->warnings);
    return pg_error_is(attempt->error, PG_ERROR_NO_MEMORY) ? pg_error_copy(attempt->error) : NULL;
}

static struct pg_error *make_all(struct job *job)
{
    job->largest_first = pg_alloc(job->attempts.count, sizeof *job->largest_first);
    for (size_t i = 0; i < job->attempts.count; i++) {
        job->largest_first[i] = (struct pg_keyed){UINT64_MAX - size_of(&job->attempts.items[i]), i};
        job->total_size += (double)size_of(&job->attempts.items[i]);
    }
    pg_sort_keyed(job->largest_first, job->attempts.count);

    /* Outside a parallel loop, the phases of the work are timed one by one. */
    if (job->attempts.count == 1)
        return make(job, 0);
    pg_phase("convert_binaries");
    return pg_parallel(job->request->threads, job->attempts.count, make, job);
}

static void move_warnings(pg_warnings *to, pg_warnings *from)
{
    pg_vec_append(to, from->items, from->count);
    from->count = 0;
}

/* A binary that was only found, or that simply did not run, does not hold up the others. */
static bool may_fail(const struct job *job, const struct pg_tracked *tracked, bool any_sampled)
{
    return tracked->found || (job->request->find_own_binaries && job->attempts.count > 1) ||
           (any_sampled && !tracked->stats.used && !tracked->other_build_path);
}

static struct pg_error *gather(struct job *job, bool any_sampled, pg_products *ret, pg_warnings *warnings)
{
    PG_EACH (attempt, &job->attempts) {
        move_warnings(warnings, &attempt->warnings);
        if (!attempt->error) {
            pg_vec_push(ret, attempt->product);
            attempt->product = (struct pg_product){0};
        } else if (may_fail(job, attempt->tracked, any_sampled)) {
            pg_warnings_add(warnings, pg_error_copy(attempt->error));
        } else {
            return pg_error_copy(attempt->error);
        }
    }
    return ret->count ? NULL : pg_error_hinted(PG_ERROR_BAD_INPUT, PG_HINT_NAME_BINARY, "no binary gave a profile");
}

static void warn_if_no_vtable_load(const struct pg_request *request, const struct pg_collection *collection,
                                   const pg_products *products, pg_warnings *warnings)
{
    PG_EACH (product, products)
        if (product->generated.vtable_loads)
            return;
    if (request->accesses.count)
        pg_warn(warnings,
                "none of the %" PRIu64 " samples of data accesses reads a vtable of %s\nrecord the same binary with a "
                "precise event for loads, and keep its symbols",
                collection->access_samples, products->count > 1 ? "the binaries" : products->items->binary);
}

/* Appends the products in the order of the collection's binaries. The warnings and the error are those that making
 * them one after another would give, whatever the number of threads. */
static struct pg_error *make_products(const struct pg_request *request, struct pg_collection *collection,
                                      pg_products *ret, pg_warnings *warnings)
{
    PG_CLEANUP(job_deinit) struct job job = {.request = request, .collection = collection};
    bool any_sampled = false;
    for (size_t i = 0; i < collection->tracked.count; i++) {
        struct pg_tracked *tracked = collection->tracked.items[i];
        if (tracked->trial_of || (tracked->found && !tracked->stats.used))
            continue;
        any_sampled = any_sampled || tracked->stats.used;
        pg_vec_push(&job.attempts, (struct product_attempt){.tracked = tracked});
    }
    if (request->recordings.count && !any_sampled)
        return pg_collection_diagnose(collection, collection->tracked.given_count ? collection->tracked.items[0] : NULL,
                                      warnings);
    pg_warn_of_replaced_files(collection, warnings);
    PG_TRY(make_all(&job));
    PG_TRY(gather(&job, any_sampled, ret, warnings));
    warn_if_no_vtable_load(request, collection, ret, warnings);
    return NULL;
}

/* The request's format may be left to the compiler of the first binary, which is known only once that is open. */
static struct pg_error *make_stored_products(struct pg_conversion *conversion)
{
    struct pg_collection *collection = &conversion->collection;
    if (conversion->request->choose_format) {
        struct pg_producer producer;
        PG_TRY(pg_binary_main_producer(collection->tracked.items[0]->binary, conversion->request->threads, &producer));
        conversion->completed = *conversion->request;
        conversion->request = &conversion->completed;
        if (producer.compiler == PG_COMPILER_GCC)
            conversion->completed.write.format = PG_FORMAT_GCC;
    }
    PG_TRY(pg_stored_input_read(&conversion->stored, conversion->request, &conversion->warnings));
    for (size_t i = 0; i < collection->tracked.count; i++) {
        pg_vec_push(&conversion->products, (struct pg_product){0});
        PG_TRY(pg_stored_product_make(&pg_vec_last(&conversion->products), &conversion->stored, conversion->request,
                                      collection, i, &conversion->warnings));
    }
    return NULL;
}

static struct pg_error *finish_products(const struct pg_request *request, pg_products *ret, pg_warnings *warnings)
{
    bool is_layout = pg_request_format(request)->is_layout;
    if (request->combine && is_layout)
        pg_layouts_combine(ret, request, warnings);
    else if (request->combine)
        PG_TRY(pg_products_combine(ret, request, warnings));
    PG_EACH (product, ret)
        if (!request->judge_by_density && !product->is_combined)
            pg_review_stability(&product->review, product->binary, warnings);
    bool is_encoded_last = request->combine && !request->keep_profiles && !is_layout;
    return is_encoded_last ? pg_product_encode(&pg_vec_last(ret), request, request->threads) : NULL;
}

static struct pg_error *complete_request(const struct pg_request *request, struct pg_conversion *conversion)
{
    struct pg_own_code *own = &conversion->own_code;
    PG_TRY(pg_own_code_find(own, request, &conversion->warnings));
    conversion->completed = *request;
    if (request->find_own_binaries)
        conversion->completed.binaries =
            (struct pg_paths){(const char *const *)own->binaries.items, own->binaries.count};
    if (request->choose_format && own->is_from_gcc)
        conversion->completed.write.format = PG_FORMAT_GCC;
    return NULL;
}

static void warn_of_missing_periods(struct pg_conversion *conversion)
{
    PG_EACH (product, &conversion->products)
        if (product->lacks_some_periods)
            pg_warn_hinted(&conversion->warnings, PG_HINT_IGNORE_PERIODS,
                           "only some inputs of %s have periods, so each sample of the others weighs as much as the "
                           "mean period\npass perf.data itself, or add period to the fields of perf script -F",
                           product->binary);
}

static struct pg_error *convert(const struct pg_request *request, struct pg_conversion *conversion)
{
    PG_CLEANUP(pg_thread_pool_end) struct pg_thread_pool pool;
    pg_thread_pool_start(&pool);
    PG_TRY(open_binaries(request, conversion));
    if (request->recordings.count || request->accesses.count)
        PG_TRY(read_recordings(request, conversion));
    if (pg_request_reads_stores(request))
        PG_TRY(make_stored_products(conversion));
    else
        PG_TRY(make_products(request, &conversion->collection, &conversion->products, &conversion->warnings));
    PG_TRY(finish_products(conversion->request, &conversion->products, &conversion->warnings));
    warn_of_missing_periods(conversion);
    pg_name_outputs(conversion->request, &conversion->products);
    return NULL;
}

struct pg_error *pg_convert(const struct pg_request *request, struct pg_conversion *conversion)
{
    PG_TRY(pg_request_check(request));
    PG_TRY(pg_check_named_files(request));
    if ((request->find_own_binaries || request->choose_format) && !pg_request_reads_stores(request)) {
        PG_TRY(complete_request(request, conversion));
        request = &conversion->completed;
    }
    return pg_collection_check_intact(&conversion->collection, convert(request, conversion));
}

struct pg_error *pg_convert_to_listing(const struct pg_request *request, const struct pg_listing_options *listing,
                                       struct pg_conversion *conversion, pg_buffer *out)
{
    PG_TRY(pg_request_check(request));
    struct pg_generate_options options = pg_request_generate_options(request, request->write.format);
    struct pg_error *error = open_binaries(request, conversion);
    if (!error)
        error = pg_list_code(conversion->collection.tracked.items[0]->binary, &options, listing, out);
    return pg_collection_check_intact(&conversion->collection, error);
}

struct pg_error *pg_convert_to_partial_sums(const struct pg_request *request, struct pg_conversion *conversion,
                                            pg_buffer *out)
{
    PG_TRY(pg_request_check(request));
    PG_TRY(pg_check_named_files(request));
    PG_TRY(pg_stored_input_read(&conversion->stored, request, &conversion->warnings));
    pg_partial_sums_encode(&request->query, &conversion->stored.sums, out);
    return NULL;
}

struct pg_error *pg_conversion_write(const struct pg_conversion *conversion)
{
    pg_phase("write");
    return pg_write_outputs(conversion->request, &conversion->products);
}

void pg_conversion_deinit(struct pg_conversion *conversion)
{
    PG_EACH (product, &conversion->products)
        pg_product_deinit(product);
    free(conversion->products.items);
    pg_warnings_deinit(&conversion->warnings);
    pg_collection_deinit(&conversion->collection);
    pg_own_code_deinit(&conversion->own_code);
    pg_stored_input_deinit(&conversion->stored);
}
