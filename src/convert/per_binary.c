#include "convert/per_binary.h"

#include <inttypes.h>
#include <math.h>

#include "base/phases.h"
#include "base/sort.h"
#include "base/threads.h"
#include "collect/diagnosis.h"
#include "convert/combine.h"
#include "convert/own_code.h"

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

struct pg_error *pg_products_make(const struct pg_request *request, struct pg_collection *collection, pg_products *ret,
                                  pg_warnings *warnings)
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
