#include "binary/dwarf/body.h"

#include <dwarf.h>

#include "base/location.h"

struct claim {
    uint32_t end, scope;
};

struct open_scope {
    uint32_t depth, scope;
};

/* The scope that claims each stretch of the body. Offsets count from the body's start. */
struct claims {
    uint64_t *starts; /* a bit for each offset */
    struct claim *at;
    uint32_t size;
};

static void claims_deinit(struct claims *claims)
{
    free(claims->starts);
    free(claims->at);
}

static void set_claim(struct claims *claims, uint32_t start, struct claim claim)
{
    claims->starts[start / 64] |= UINT64_C(1) << start % 64;
    claims->at[start] = claim;
}

/* There is always one at offset 0. */
static uint32_t claim_up_to(const struct claims *claims, uint32_t offset)
{
    uint32_t word = offset / 64;
    uint64_t bits = claims->starts[word] & UINT64_MAX >> (63 - offset % 64);
    while (!bits)
        bits = claims->starts[--word];
    return 64 * word + 63 - (uint32_t)__builtin_clzll(bits);
}

static uint32_t claim_after(const struct claims *claims, uint32_t offset)
{
    uint32_t word = offset / 64;
    uint64_t bits = claims->starts[word] & UINT64_MAX << offset % 64 << 1;
    while (!bits && word < claims->size / 64)
        bits = claims->starts[++word];
    return bits ? 64 * word + (uint32_t)__builtin_ctzll(bits) : claims->size;
}

/* As in LLVM, a range splits only the claim in which it starts. That decides between GCC's overlapping siblings. */
static void add_claim(struct claims *claims, uint32_t start, struct claim claim)
{
    struct claim *outer = &claims->at[claim_up_to(claims, start)];
    if (claim.end < outer->end && claim.end < claims->size)
        set_claim(claims, claim.end, *outer);
    outer->end = PG_MIN(outer->end, start);
    set_claim(claims, start, claim);
}

static struct pg_error *add_scope(struct pg_body *body, struct pg_dwarf_unit *unit, const struct pg_entry *entry,
                                  uint32_t parent)
{
    struct pg_row call = {.line = (uint32_t)pg_entry_number(entry, PG_AT_CALL_LINE),
                          .column = (uint32_t)pg_entry_number(entry, PG_AT_CALL_COLUMN),
                          .discriminator = (uint32_t)pg_entry_number(entry, PG_AT_DISCRIMINATOR)};
    struct pg_identity function;
    PG_TRY(pg_entry_identity(unit, entry, &function));
    pg_vec_push(&body->scopes, (struct pg_scope){function, parent, call, entry->offset});
    return NULL;
}

static struct pg_error *read_scopes(const struct pg_subprogram_range *subprogram, struct pg_body *body,
                                    struct claims *claims)
{
    struct pg_dwarf_unit *unit = subprogram->unit->entries;
    struct pg_walk walk = pg_walk_begin(unit, subprogram->entry, true);
    PG_AUTO_FREE PG_VEC(struct open_scope) open = {0};
    PG_AUTO_FREE pg_ranges ranges = {0};
    for (struct pg_entry entry; pg_walk_next(&walk, &entry);) {
        while (open.count > 1 && pg_vec_last(&open).depth >= walk.shallowest)
            open.count--;
        if (open.count == PG_MAX_DEPTH / 2)
            return pg_error_new(PG_ERROR_UNSUPPORTED, "%s: calls are inlined more than %d deep, which is the limit",
                                unit->file->path, PG_MAX_DEPTH / 2);
        uint32_t parent = open.count ? pg_vec_last(&open).scope : PG_NO_SCOPE;
        bool foreign = open.count && (parent == PG_NO_SCOPE || entry.tag == DW_TAG_subprogram);
        uint32_t scope = foreign ? PG_NO_SCOPE : (uint32_t)body->scopes.count;
        pg_vec_push(&open, (struct open_scope){walk.depth, scope});
        if (foreign)
            continue;
        PG_TRY(add_scope(body, unit, &entry, parent));
        if (!scope)
            continue;
        PG_TRY(pg_entry_ranges(unit, &entry, subprogram->unit->debug->text, &ranges));
        PG_EACH (range, &ranges)
            if (range->start - body->range.start < claims->size)
                add_claim(claims, range->start - body->range.start,
                          (struct claim){range->end - body->range.start, scope});
    }
    return walk.in.failed || !body->scopes.count ? pg_dwarf_damaged(unit->file, ".debug_info", subprogram->entry)
                                                 : NULL;
}

static void list_sites(struct pg_body *body, const struct claims *claims, const pg_rows *rows)
{
    const struct pg_row *row = rows->items, *last = &pg_vec_last(rows);
    uint32_t base = body->range.start;
    pg_vec_reserve(&body->rows, rows->count + body->scopes.count);
    for (uint32_t start = 0, next; start < claims->size; start = next) {
        next = claim_after(claims, start);
        struct claim claim = claims->at[start];
        uint32_t end = base + PG_MIN(claim.end, next);
        while (row < last && row[1].pc <= base + start)
            row++;
        pg_vec_push(&body->rows,
                    (struct pg_body_row){{base + start, row->line, row->column, row->discriminator}, claim.scope});
        while (row < last && row[1].pc < end)
            pg_vec_push(&body->rows, (struct pg_body_row){*++row, claim.scope});
        if (claim.end < next)
            pg_vec_push(&body->rows, (struct pg_body_row){{.pc = end}, PG_NO_SCOPE});
    }
}

static struct pg_error *read_body(const struct pg_subprogram_range *subprogram, struct pg_body *body)
{
    body->subprogram = subprogram;
    body->range = subprogram->range;
    if (subprogram != &pg_vec_last(&subprogram->unit->subprograms))
        body->range.end = PG_MIN(body->range.end, subprogram[1].range.start);
    uint32_t size = body->range.end - body->range.start;
    __attribute__((cleanup(claims_deinit))) struct claims claims = {.size = size};
    claims.starts = pg_alloc(size / 64 + 1, sizeof *claims.starts);
    claims.at = pg_realloc(NULL, size, sizeof *claims.at);
    set_claim(&claims, 0, (struct claim){size, 0});
    PG_TRY(read_scopes(subprogram, body, &claims));

    PG_AUTO_FREE pg_rows rows = {0};
    PG_TRY(pg_compile_unit_read_lines(subprogram->unit));
    pg_lines_rows(subprogram->unit->lines, body->range, &rows);
    list_sites(body, &claims, &rows);
    return NULL;
}

struct pg_error *pg_body_at(struct pg_debug *debug, uint32_t pc, const struct pg_body **ret)
{
    struct pg_subprogram_range *subprogram;
    *ret = NULL;
    PG_TRY(pg_debug_subprogram_at(debug, pc, &subprogram));
    struct pg_body *known = subprogram ? atomic_load_explicit(&subprogram->body, memory_order_acquire) : NULL;
    if (subprogram && !known) {
        struct pg_body *own = pg_alloc(1, sizeof *own);
        struct pg_error *error = read_body(subprogram, own);
        if (!error && atomic_compare_exchange_strong(&subprogram->body, &known, own))
            known = own;
        else
            pg_body_destroy(own);
        PG_TRY(error);
    }
    *ret = known;
    return NULL;
}

void pg_body_destroy(struct pg_body *body)
{
    if (!body)
        return;
    free(body->scopes.items);
    free(body->rows.items);
    free(body);
}
