#include "profgen/symbolize/indexer.h"

#include "base/threads.h"
#include "binary/dwarf/bodies.h"
#include "profgen/symbolize/gcc_names.h"
#include "profgen/symbolize/gcc_rows.h"

/* What is known of one of a body's scopes. As in LLVM, a scope without a name hides what lies in it: all of that is at
 * the place of its call. */
struct scope_state {
    bool needed; /* it, or a scope in it, has code in this body */
    bool hidden;
    uint32_t frame;       /* if it is hidden, the frame of the call */
    pg_location location; /* of the call, if it is hidden */
    uint32_t first_line;  /* from which its lines count */
};

struct index_worker {
    PG_OWN_CACHE_LINES;
    struct pg_arena arena;
    PG_VEC(struct pg_indexed_body) bodies;
    struct pg_table names_by_address;
    struct pg_gcc_namer gcc_namer;
    struct pg_gcc_rows gcc_rows;

    /* The body at hand. */
    PG_VEC(struct scope_state) scopes;
    PG_VEC(struct pg_source_row) rows;
};

struct indexer {
    const struct pg_index_options *options;
    struct pg_binary *binary;
    struct pg_shared_names names;
    struct index_worker *workers;
};

static struct pg_error *name_scope(struct indexer *indexer, struct index_worker *worker, const struct pg_body *body,
                                   const struct pg_scope *scope, uint32_t *ret)
{
    if (indexer->options->for_gcc)
        return pg_gcc_name_scope(&worker->gcc_namer, &indexer->names, &indexer->binary->symbols, body, scope, ret);

    /* A function that is inlined often has its long name at one address. */
    struct pg_str name = scope->function.name;
    *ret = pg_table_get(&worker->names_by_address, (uintptr_t)name.data, 0);
    if (!*ret) {
        *ret = pg_shared_names_intern(&indexer->names, name);
        pg_table_put(&worker->names_by_address, (uintptr_t)name.data, 0, *ret);
    }
    return NULL;
}

/* The row has no end yet. */
static struct pg_source_row place_in(const struct index_worker *worker, uint32_t scope, struct pg_row row)
{
    if (scope == PG_NO_SCOPE)
        return (struct pg_source_row){.frame = PG_NO_FRAME};
    const struct scope_state *state = &worker->scopes.items[scope];
    if (state->hidden)
        return (struct pg_source_row){0, state->frame, pg_location_line(state->location),
                                      pg_location_discriminator(state->location)};
    return (struct pg_source_row){0, state->frame, (row.line - state->first_line) & 0xffff, row.discriminator};
}

/* A body lists the scopes of its whole function, most of which have no code in a cold part. Returns how many remain.
 * For GCC all do, since each function that is named takes part in numbering the namesakes. */
static size_t find_needed_scopes(struct index_worker *worker, const struct pg_body *body, bool all)
{
    worker->scopes.count = 0;
    pg_vec_extend(&worker->scopes, body->scopes.count);
    struct scope_state *states = worker->scopes.items;
    PG_EACH (row, &body->rows)
        if (row->scope != PG_NO_SCOPE)
            states[row->scope].needed = true;
    size_t count = 0;
    for (size_t i = body->scopes.count; i--;) {
        states[i].needed |= all;
        count += states[i].needed;
        if (states[i].needed && i)
            states[body->scopes.items[i].parent].needed = true;
    }
    return count;
}

static struct pg_error *add_frames(struct indexer *indexer, struct index_worker *worker, const struct pg_body *body,
                                   struct pg_indexed_body *indexed)
{
    size_t needed = find_needed_scopes(worker, body, indexer->options->for_gcc);
    indexed->frames = pg_arena_alloc(&worker->arena, needed * sizeof *indexed->frames);
    for (uint32_t i = 0; i < body->scopes.count; i++) {
        const struct pg_scope *scope = &body->scopes.items[i];
        struct scope_state *state = &worker->scopes.items[i];
        if (!state->needed)
            continue;
        struct pg_source_row call = place_in(worker, scope->parent, scope->call);
        pg_location site = pg_location_of(call.line, call.discriminator);
        if (!scope->function.name.size || (i && worker->scopes.items[scope->parent].hidden)) {
            *state = (struct scope_state){.hidden = true, .frame = call.frame, .location = site};
            continue;
        }
        *state = (struct scope_state){.frame = indexed->frame_count++, .first_line = scope->function.line};
        struct pg_inline_frame *frame = &indexed->frames[state->frame];
        if (i) {
            const struct pg_inline_frame *caller = &indexed->frames[call.frame];
            *frame = (struct pg_inline_frame){.caller = caller, .site = site, .depth = (uint16_t)(caller->depth + 1)};
        }
        PG_TRY(name_scope(indexer, worker, body, scope, &frame->name));
        if (indexer->options->for_gcc)
            PG_TRY(pg_scope_first_line(body, scope, &state->first_line));
    }
    return NULL;
}

/* Joins neighbours that have the same place. */
static void list_rows(struct index_worker *worker, const struct pg_body *body)
{
    worker->rows.count = 0;
    pg_vec_reserve(&worker->rows, body->rows.count);
    struct pg_source_row *last = NULL;
    PG_EACH (from, &body->rows) {
        struct pg_source_row row = place_in(worker, from->scope, from->row);
        row.end = from == &pg_vec_last(&body->rows) ? body->range.end : PG_MIN(from[1].row.pc, body->range.end);
        if (row.end <= (last ? last->end : body->range.start))
            continue;
        if (!last || last->frame != row.frame || last->line != row.line || last->discriminator != row.discriminator)
            last = &worker->rows.items[worker->rows.count++];
        *last = row;
    }
}

static const struct pg_row_bitmap *map_rows(struct index_worker *worker, struct pg_range range)
{
    size_t count = (range.end - range.start - 1) / 32 + 1;
    struct pg_row_bitmap *bitmaps = pg_arena_alloc(&worker->arena, count * sizeof *bitmaps);
    uint32_t offset = 0;
    PG_EACH (row, &worker->rows) {
        bitmaps[offset / 32].starts |= 1U << offset % 32;
        offset = row->end - range.start;
    }
    for (size_t i = 1; i < count; i++)
        bitmaps[i].rows_before = bitmaps[i - 1].rows_before + pg_count_bits(bitmaps[i - 1].starts);
    return bitmaps;
}

static struct pg_error *add_marks(struct index_worker *worker, const struct pg_body *body,
                                  struct pg_indexed_body *indexed)
{
    PG_TRY(pg_gcc_rows_read(&worker->gcc_rows, &worker->gcc_namer, body));
    struct pg_source_mark *marks = pg_arena_alloc(&worker->arena, worker->gcc_rows.all.count * sizeof *marks);
    indexed->marks.items = marks;
    PG_EACH (from, &worker->gcc_rows.all) {
        struct pg_source_row place = place_in(worker, from->scope, from->row);
        marks[indexed->marks.count++] = (struct pg_source_mark){
            from->row.pc,      place.frame, place.discriminator, (uint16_t)place.line, (uint16_t)from->row.column,
            from->is_statement};
    }
    return NULL;
}

static struct pg_error *index_body(void *context, unsigned worker_number, const struct pg_body *body)
{
    struct indexer *indexer = context;
    struct index_worker *worker = &indexer->workers[worker_number];
    struct pg_indexed_body indexed = {.range = body->range};
    PG_TRY(add_frames(indexer, worker, body, &indexed));
    list_rows(worker, body);
    if (!worker->rows.count)
        return NULL;
    indexed.rows = pg_arena_copy(&worker->arena, worker->rows.items, worker->rows.count * sizeof *worker->rows.items);
    indexed.bitmaps = map_rows(worker, body->range);
    if (indexer->options->for_gcc)
        PG_TRY(add_marks(worker, body, &indexed));
    pg_vec_push(&worker->bodies, indexed);
    return NULL;
}

static void indexer_deinit(struct indexer *indexer)
{
    for (size_t i = 0; indexer->workers && i < indexer->options->threads; i++) {
        struct index_worker *worker = &indexer->workers[i];
        pg_arena_deinit(&worker->arena);
        free(worker->bodies.items);
        pg_table_deinit(&worker->names_by_address);
        pg_gcc_namer_deinit(&worker->gcc_namer);
        pg_gcc_rows_deinit(&worker->gcc_rows);
        free(worker->scopes.items);
        free(worker->rows.items);
    }
    free(indexer->workers);
    pthread_mutex_destroy(&indexer->names.lock);
}

struct pg_error *pg_source_index_build(struct pg_source_index *index, struct pg_binary *binary, struct pg_names *names,
                                       const struct pg_index_options *options)
{
    PG_CLEANUP(indexer_deinit) struct indexer indexer = {options, binary, {names, PTHREAD_MUTEX_INITIALIZER}, NULL};
    indexer.workers = pg_alloc(options->threads, sizeof *indexer.workers);
    PG_TRY(pg_bodies_visit(binary->debug, options->wanted, options->for_gcc, options->threads, index_body, &indexer));
    for (size_t i = 0; i < options->threads; i++) {
        pg_arena_take(&index->arena, &indexer.workers[i].arena);
        pg_vec_append(&index->bodies, indexer.workers[i].bodies.items, indexer.workers[i].bodies.count);
    }
    pg_source_index_finish(index);
    return NULL;
}
