#include "profgen/preinline/sizes.h"

#include "base/threads.h"

enum { FUNCTIONS_PER_TASK = 32, OWNERS_PER_TASK = 4096, NAMES_PER_TASK = 16, RECENT_FRAMES = 512 };

struct size_worker {
    PG_OWN_CACHE_LINES;
    pg_measured_frames frames;
    uint32_t recent[RECENT_FRAMES]; /* a cache from a frame's address to its index in `frames` */
    uint32_t first_name;
};

struct measuring {
    struct pg_sizes *sizes;
    const struct pg_symbolizer *symbolizer;
    const struct pg_context_survey *survey;
    bool *counted_records; /* by the probes' owner */
    PG_VEC(struct size_worker) workers;
};

/* The place in LLVM's order of the call that inlined a frame. By probes, DWARF has the site in the discriminator. */
static uint64_t order_of_call(const struct pg_sizes *sizes, const struct pg_inline_frame *frame)
{
    pg_location site = frame->site;
    if (sizes->by_probes && !frame->from_probes)
        site = pg_location_of(pg_discriminator_probe_index(pg_location_discriminator(site)), 0);
    return pg_child_order(sizes->profile, site, frame->caller->name);
}

static uint32_t earlier_name(const struct pg_sizes *sizes, uint32_t a, uint32_t b)
{
    return !a || (b && pg_child_order(sizes->profile, 0, b) < pg_child_order(sizes->profile, 0, a)) ? b : a;
}

/* Only the functions with contexts will be asked for, and the first of all, which is not known before the end. */
static void add_bytes(const struct measuring *measuring, struct size_worker *worker,
                      const struct pg_inline_frame *frame, uint32_t bytes)
{
    uint32_t *recent = &worker->recent[(uintptr_t)frame / sizeof *frame % RECENT_FRAMES];
    if (*recent >= worker->frames.count || worker->frames.items[*recent].frame != frame) {
        worker->first_name = earlier_name(measuring->sizes, worker->first_name, frame->name);
        if (!pg_group_of(&measuring->survey->by_name, frame->name).count && frame->name != worker->first_name)
            return;
        *recent = (uint32_t)worker->frames.count;
        struct pg_measured_frame measured = {.frame = frame, .name = frame->name, .depth = frame->depth};
        for (size_t level = 0; level < PG_KEPT_ORDERS && frame->caller; level++, frame = frame->caller)
            measured.orders[level] = order_of_call(measuring->sizes, frame);
        pg_vec_push(&worker->frames, measured);
    }
    worker->frames.items[*recent].bytes += bytes;
}

static void measure_functions(void *context, unsigned worker, size_t first, size_t end)
{
    const struct measuring *measuring = context;
    const struct pg_functions *functions = &measuring->symbolizer->functions;
    const struct pg_code *code = &measuring->symbolizer->binary->code;
    struct pg_source_cursor cursor = {&measuring->symbolizer->sources, NULL};
    for (size_t i = first; i < end; i++) {
        struct pg_range_slice ranges = pg_ranges_of_function(functions, &functions->all.items[i]);
        for (size_t at = 0; functions->all.items[i].sampled && at < ranges.count; at++) {
            struct pg_range left = {pg_code_search(code, ranges.items[at].start), ranges.items[at].end};
            while (left.start < left.end) {
                struct pg_located_code taken = pg_take_located_code(&cursor, code, &left);
                if (taken.place.frame)
                    add_bytes(measuring, &measuring->workers.items[worker], taken.place.frame, (uint32_t)taken.bytes);
            }
        }
    }
}

/* An inlined call that has probes but no code was optimised away, and is known to cost nothing. */
static void add_free_inlinees(void *context, unsigned worker, size_t first, size_t end)
{
    const struct measuring *measuring = context;
    const struct pg_symbolizer *symbolizer = measuring->symbolizer;
    const struct pg_probe_owner *owners = symbolizer->probes.owners.items;
    for (size_t i = first; i < end; i++) {
        size_t record = i;
        while (owners[record].parent != PG_NO_OWNER)
            record = owners[record].parent;
        if (measuring->counted_records[record] && owners[i].probe_count && owners[i].name)
            add_bytes(measuring, &measuring->workers.items[worker], &symbolizer->probe_frames[i], 0);
    }
}

/* Of several records of one function's probes, llvm-profgen looks only at the last. */
static void choose_records(const struct pg_symbolizer *symbolizer, bool *counted)
{
    PG_AUTO_FREE bool *seen = pg_alloc(symbolizer->names->all.count, sizeof *seen);
    for (size_t i = symbolizer->probes.owners.count; i--;) {
        const struct pg_probe_owner *owner = &symbolizer->probes.owners.items[i];
        if (owner->parent != PG_NO_OWNER || seen[owner->name])
            continue;
        seen[owner->name] = true;
        const struct pg_function *function = pg_functions_named(&symbolizer->functions, owner->name);
        counted[i] = function && function->sampled;
    }
}

static void group_by_name(const struct measuring *measuring)
{
    struct pg_sizes *sizes = measuring->sizes;
    struct pg_chain_slice *by_name = sizes->by_name;
    PG_EACH (worker, &measuring->workers) {
        sizes->first_name = earlier_name(sizes, sizes->first_name, worker->first_name);
        PG_EACH (measured, &worker->frames)
            by_name[measured->name].count++;
    }
    size_t total = 0;
    for (size_t name = 0; name < sizes->profile->names.all.count; name++) {
        total += by_name[name].count;
        by_name[name] = (struct pg_chain_slice){(uint32_t)total - by_name[name].count, 0};
    }
    pg_vec_reserve(&sizes->frames, total);
    sizes->frames.count = total;
    PG_EACH (worker, &measuring->workers)
        PG_EACH (measured, &worker->frames)
            sizes->frames.items[by_name[measured->name].first + by_name[measured->name].count++] = *measured;
}

/* A chain comes before those that continue it. */
static int compare_chains(const struct pg_sizes *sizes, const struct pg_measured_frame *first,
                          const struct pg_measured_frame *second)
{
    for (size_t level = 0; level < PG_KEPT_ORDERS; level++)
        if (first->orders[level] != second->orders[level])
            return PG_COMPARE(first->orders[level], second->orders[level]);
    const struct pg_inline_frame *a = first->frame, *b = second->frame;
    for (; a != b && a->caller && b->caller; a = a->caller, b = b->caller) {
        if (a->site == b->site && a->caller->name == b->caller->name && a->from_probes == b->from_probes)
            continue;
        uint64_t order_a = order_of_call(sizes, a), order_b = order_of_call(sizes, b);
        if (order_a != order_b)
            return PG_COMPARE(order_a, order_b);
    }
    return PG_COMPARE(a->depth, b->depth);
}

static bool chain_before(const struct pg_measured_frame *a, const struct pg_measured_frame *b, const void *sizes)
{
    return compare_chains(sizes, a, b) < 0;
}

PG_DEFINE_SORT(sort_chains, struct pg_measured_frame, chain_before)

static void sort_functions(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    const struct pg_sizes *sizes = context;
    for (struct pg_chain_slice *slice = sizes->by_name + first; slice < sizes->by_name + end; slice++) {
        struct pg_measured_frame *frames = sizes->frames.items + slice->first;
        sort_chains(frames, slice->count, sizes);
        uint32_t kept = 0;
        for (uint32_t i = 0; i < slice->count; i++) {
            if (kept && compare_chains(sizes, &frames[kept - 1], &frames[i]) == 0)
                frames[kept - 1].bytes += frames[i].bytes;
            else
                frames[kept++] = frames[i];
        }
        slice->count = kept;
    }
}

static void measuring_deinit(struct measuring *measuring)
{
    PG_EACH (worker, &measuring->workers)
        free(worker->frames.items);
    free(measuring->workers.items);
    free(measuring->counted_records);
}

void pg_sizes_init(struct pg_sizes *sizes, const struct pg_symbolizer *symbolizer, struct pg_profile *profile,
                   const struct pg_context_survey *survey, unsigned threads)
{
    *sizes = (struct pg_sizes){.profile = profile, .by_probes = symbolizer->by_probes};
    sizes->by_name = pg_alloc(profile->names.all.count, sizeof *sizes->by_name);
    PG_CLEANUP(measuring_deinit) struct measuring measuring = {sizes, symbolizer, survey, NULL, {0}};
    pg_vec_extend(&measuring.workers, threads);
    pg_for_slices(threads, symbolizer->functions.all.count, FUNCTIONS_PER_TASK, measure_functions, &measuring);
    measuring.counted_records = pg_alloc(symbolizer->probes.owners.count, sizeof *measuring.counted_records);
    choose_records(symbolizer, measuring.counted_records);
    pg_for_slices(threads, symbolizer->probes.owners.count, OWNERS_PER_TASK, add_free_inlinees, &measuring);
    group_by_name(&measuring);
    pg_for_slices(threads, profile->names.all.count, NAMES_PER_TASK, sort_functions, sizes);
}

void pg_sizes_deinit(struct pg_sizes *sizes)
{
    free(sizes->frames.items);
    free(sizes->by_name);
}

/* The order of a chain's call number `level`, counted from the innermost, which is 0. */
static uint64_t order_at(const struct pg_sizes *sizes, const struct pg_measured_frame *measured, uint32_t level)
{
    if (level < PG_KEPT_ORDERS)
        return measured->orders[level];
    const struct pg_inline_frame *frame = measured->frame;
    for (uint32_t i = 0; i < level; i++)
        frame = frame->caller;
    return order_of_call(sizes, frame);
}

uint32_t pg_sizes_of(const struct pg_sizes *sizes, const struct pg_node *context)
{
    struct pg_chain_slice slice = sizes->by_name[context->name];
    if (!slice.count)
        return sizes->first_name ? sizes->frames.items[sizes->by_name[sizes->first_name].first].bytes : 0;

    /* These chains all share their first `level` calls with the context. One that has no more comes first. */
    const struct pg_measured_frame *chains = sizes->frames.items + slice.first, *whole = NULL, *closest = chains;
    size_t count = slice.count;
    for (uint32_t level = 0; count; level++, context = context->parent) {
        closest = chains;
        if (chains->depth == level) {
            whole = chains++;
            count--;
        }
        if (!context->parent->parent)
            break;
        uint64_t order = pg_child_order(sizes->profile, context->site, context->parent->name);
        size_t first, matches;
        PG_PARTITION(first, count, order_at(sizes, &chains[first], level) < order);
        chains += first;

        /* Few chains match as a rule, so look for their end from nearby. */
        size_t limit = 1;
        while (limit <= count - first && order_at(sizes, &chains[limit - 1], level) == order)
            limit *= 2;
        PG_PARTITION(matches, PG_MIN(limit - 1, count - first), order_at(sizes, &chains[matches], level) == order);
        count = matches;
    }
    return (whole ? whole : closest)->bytes;
}
