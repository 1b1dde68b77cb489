#include "convert/conversion.h"

#include "base/phases.h"
#include "base/thread_pool.h"
#include "convert/files.h"
#include "convert/per_binary.h"

static struct pg_error *open_binaries(const struct pg_request *request, struct pg_conversion *conversion)
{
    pg_phase("open_binaries");
    struct pg_collection *collection = &conversion->collection;
    struct pg_collection_options options = pg_request_collection_options(request);
    conversion->request = request;
    pg_collection_init(collection, &options);

    PG_AUTO_FREE pg_path_list distinct = {0};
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
    PG_TRY(pg_products_make(request, &conversion->collection, &conversion->products, &conversion->warnings));
    warn_of_missing_periods(conversion);
    pg_name_outputs(request, &conversion->products);
    return NULL;
}

struct pg_error *pg_convert(const struct pg_request *request, struct pg_conversion *conversion)
{
    PG_TRY(pg_request_check(request));
    PG_TRY(pg_check_named_files(request));
    if (request->find_own_binaries || request->choose_format) {
        PG_TRY(complete_request(request, conversion));
        request = &conversion->completed;
    }
    return pg_collection_check_unchanged(&conversion->collection, convert(request, conversion));
}

struct pg_error *pg_convert_to_listing(const struct pg_request *request, const struct pg_listing_options *listing,
                                       struct pg_conversion *conversion, pg_buffer *out)
{
    PG_TRY(pg_request_check(request));
    struct pg_generate_options options = pg_request_generate_options(request, request->write.format);
    struct pg_error *error = open_binaries(request, conversion);
    if (!error)
        error = pg_list_code(conversion->collection.tracked.items[0]->binary, &options, listing, out);
    return pg_collection_check_unchanged(&conversion->collection, error);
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
}
