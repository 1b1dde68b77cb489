#include "binary/dwarf/bodies.h"

#include "base/sort.h"
#include "base/threads.h"

/* A batch is small enough if each thread's share of the code makes this many. Below MIN_BATCH_SIZE bytes of code, it
 * always is. */
enum { BATCHES_PER_THREAD = 4, MIN_BATCH_SIZE = 16 << 10 };

/* Bodies of one unit that one thread reads. */
struct body_batch {
    size_t first, end; /* in `subprograms` */
    bool whole_unit;   /* no other batch needs the unit's line table */
};

struct body_worker {
    struct pg_body_reader reader;
    struct pg_lines lines;
};

struct body_visit {
    pg_body_visitor *visitor;
    void *context;
    bool with_details;
    PG_VEC(const struct pg_subprogram_range *) subprograms;
    PG_VEC(struct body_batch) batches;
    PG_VEC(struct body_worker *) workers; /* each is allocated by its thread, so that they share no cache line */
};

static void body_visit_deinit(struct body_visit *visit)
{
    PG_EACH (worker, &visit->workers) {
        if (*worker) {
            pg_body_reader_deinit(&(*worker)->reader);
            pg_lines_deinit(&(*worker)->lines);
        }
        free(*worker);
    }
    free((void *)visit->workers.items);
    free((void *)visit->subprograms.items);
    free(visit->batches.items);
}

/* Cuts the wanted ranges into the parts that each unit describes. */
static void divide_among_units(const struct pg_debug *debug, const pg_ranges *wanted, pg_unit_ranges *ret)
{
    const struct pg_unit_range *map = debug->map.visible.items;
    size_t first = 0;
    PG_EACH (range, wanted) {
        pg_unit_map_advance(&debug->map, &first, range->start);
        for (size_t i = first; i < debug->map.visible.count && map[i].range.start < range->end; i++) {
            struct pg_range common = {PG_MAX(range->start, map[i].range.start), PG_MIN(range->end, map[i].range.end)};
            pg_vec_push(ret, (struct pg_unit_range){common, map[i].unit});
        }
    }
}

/* Adds the subprograms whose bodies overlap the range. The same one may be added more than once. */
static void add_subprograms(struct body_visit *visit, const struct pg_compile_unit *unit, struct pg_range range)
{
    const struct pg_subprogram_range *last = visit->subprograms.count ? pg_vec_last(&visit->subprograms) : NULL;
    if (last && last->unit == unit && range.end <= pg_body_range_of(last).end)
        return;
    size_t count = pg_compile_unit_count_up_to(unit, range.start);
    for (size_t i = count ? count - 1 : 0; i < unit->subprograms.count; i++) {
        struct pg_range body = pg_body_range_of(&unit->subprograms.items[i]);
        if (body.start >= range.end)
            break;
        if (body.start < body.end && body.end > range.start)
            pg_vec_push(&visit->subprograms, &unit->subprograms.items[i]);
    }
}

/* The order of the file, which also brings the ranges of one function together. */
static bool comes_before(const struct pg_subprogram_range *const *a, const struct pg_subprogram_range *const *b,
                         const void *context)
{
    (void)context;
    if ((*a)->unit != (*b)->unit)
        return (*a)->unit < (*b)->unit;
    return (*a)->entry != (*b)->entry ? (*a)->entry < (*b)->entry : *a < *b;
}

PG_DEFINE_SORT(sort_subprograms, const struct pg_subprogram_range *, comes_before)

static struct pg_error *list_subprograms(struct body_visit *visit, struct pg_debug *debug, const pg_ranges *wanted,
                                         unsigned threads)
{
    PG_AUTO_FREE pg_unit_ranges parts = {0};
    divide_among_units(debug, wanted, &parts);
    PG_AUTO_FREE bool *needed = pg_alloc(debug->units.count, sizeof *needed);
    PG_EACH (part, &parts)
        needed[part->unit] = true;
    PG_TRY(pg_debug_index_units(debug, needed, false, threads));

    PG_EACH (part, &parts)
        add_subprograms(visit, &debug->units.items[part->unit], part->range);
    sort_subprograms(visit->subprograms.items, visit->subprograms.count, NULL);
    PG_KEEP_IF(subprogram, &visit->subprograms,
               subprogram == visit->subprograms.items || subprogram[-1] != *subprogram);
    return NULL;
}

/* A unit makes one batch, unless it is so large that the other threads would wait for it. */
static void make_batches(struct body_visit *visit, unsigned threads)
{
    const struct pg_subprogram_range **subprograms = visit->subprograms.items;
    uint64_t total = 0, size = 0;
    for (size_t i = 0; i < visit->subprograms.count; i++)
        total += subprograms[i]->range.end - subprograms[i]->range.start;
    uint64_t limit = threads > 1 ? PG_MAX(total / threads / BATCHES_PER_THREAD, MIN_BATCH_SIZE) : UINT64_MAX;
    for (size_t i = 0; i < visit->subprograms.count; i++) {
        bool new_unit = !i || subprograms[i]->unit != subprograms[i - 1]->unit;
        if (new_unit || size >= limit) {
            if (!new_unit)
                pg_vec_last(&visit->batches).whole_unit = false;
            pg_vec_push(&visit->batches, (struct body_batch){i, i, new_unit});
            size = 0;
        }
        pg_vec_last(&visit->batches).end++;
        size += subprograms[i]->range.end - subprograms[i]->range.start;
    }
}

/* The lines of a function's other ranges are needed too, since pg_scope_first_line may look into them. */
static struct pg_error *read_lines_of(const struct body_visit *visit, struct body_batch batch, struct pg_lines *ret)
{
    const struct pg_subprogram_range **wanted = visit->subprograms.items + batch.first;
    const struct pg_compile_unit *unit = wanted[0]->unit;
    PG_AUTO_FREE pg_ranges needed = {0};
    PG_EACH (subprogram, &unit->subprograms) {
        size_t at;
        PG_PARTITION(at, batch.end - batch.first, wanted[at]->entry < subprogram->entry);
        if (at < batch.end - batch.first && wanted[at]->entry == subprogram->entry)
            pg_vec_push(&needed, subprogram->range);
    }
    return pg_compile_unit_read_lines(unit, &needed, ret);
}

static struct pg_error *visit_batch(void *context, unsigned number, size_t index, size_t end)
{
    (void)end;
    const struct body_visit *visit = context;
    struct body_worker *worker = visit->workers.items[number];
    if (!worker)
        worker = visit->workers.items[number] = pg_alloc(1, sizeof *worker);
    if (!worker->reader.identities)
        worker->reader.identities = pg_alloc(1, sizeof *worker->reader.identities);

    struct body_batch batch = visit->batches.items[index];
    struct pg_compile_unit *unit = visit->subprograms.items[batch.first]->unit;
    bool own_lines = batch.whole_unit || visit->with_details;
    worker->lines.wants_details = visit->with_details;
    PG_TRY(own_lines ? read_lines_of(visit, batch, &worker->lines) : pg_compile_unit_keep_lines(unit));
    const struct pg_lines *lines = own_lines ? &worker->lines : &unit->kept_lines;
    for (size_t i = batch.first; i < batch.end; i++) {
        PG_TRY(pg_body_read(&worker->reader, visit->subprograms.items[i], lines));
        PG_TRY(visit->visitor(visit->context, number, &worker->reader.body));
    }
    pg_compile_unit_note_read(unit);
    return NULL;
}

struct pg_error *pg_bodies_visit(struct pg_debug *debug, const pg_ranges *wanted, bool with_details, unsigned threads,
                                 pg_body_visitor *visit, void *context)
{
    PG_TRY(pg_debug_open(debug, threads));
    PG_CLEANUP(body_visit_deinit) struct body_visit state = {
        .visitor = visit, .context = context, .with_details = with_details};
    PG_TRY(list_subprograms(&state, debug, wanted, threads));
    make_batches(&state, threads);
    pg_vec_extend(&state.workers, PG_MAX(threads, 1));
    PG_TRY(pg_parallel_slices(threads, state.batches.count, 1, visit_batch, &state));
    pg_debug_drop_pages(debug);
    return NULL;
}

/* The copy is one block of memory. */
static struct pg_body *copy_body(const struct pg_body *body)
{
    size_t scopes_size = body->scopes.count * sizeof *body->scopes.items;
    size_t rows_size = body->rows.count * sizeof *body->rows.items;
    struct pg_body *copy = pg_realloc(NULL, sizeof *copy + scopes_size + rows_size, 1);
    *copy = *body;
    copy->scopes.items = memcpy(copy + 1, body->scopes.items, scopes_size);
    copy->rows.items = memcpy(copy->scopes.items + copy->scopes.count, body->rows.items, rows_size);
    return copy;
}

struct pg_error *pg_body_at(struct pg_debug *debug, uint32_t pc, const struct pg_body **ret)
{
    struct pg_subprogram_range *subprogram;
    *ret = NULL;
    PG_TRY(pg_debug_subprogram_at(debug, pc, &subprogram));
    if (!subprogram)
        return NULL;
    *ret = atomic_load_explicit(&subprogram->body, memory_order_acquire);
    if (*ret)
        return NULL;
    PG_CLEANUP(pg_body_reader_deinit) struct pg_body_reader reader = {0};
    PG_TRY(pg_compile_unit_keep_lines(subprogram->unit));
    PG_TRY(pg_body_read(&reader, subprogram, &subprogram->unit->kept_lines));

    /* Threads that race here have read equal bodies, and the first one's is kept. */
    struct pg_body *own = copy_body(&reader.body), *first = NULL;
    if (!atomic_compare_exchange_strong(&subprogram->body, &first, own))
        free(own);
    *ret = atomic_load(&subprogram->body);
    return NULL;
}
