#include "profgen/symbolize/gcc_rows.h"

/* A statement's row, and the scope that suits it best so far. */
struct scope_choice {
    struct pg_row row;
    uint32_t path;
    uint64_t view; /* its number among the rows of its pc */
    uint32_t scope;
    uint64_t rank;
};

/* A line lies in the function of its file that starts last before it. Of two calls of that function, the row belongs to
 * the one that was entered last at its pc, or else to the one that was offered first. */
static void offer_with_callers(const struct pg_gcc_rows *rows, const struct pg_body *body, uint32_t scope,
                               struct scope_choice *choice)
{
    for (; scope != PG_NO_SCOPE; scope = body->scopes.items[scope].parent) {
        const struct pg_gcc_scope *known = &rows->scopes.items[scope];
        bool starts_here = scope && known->start.pc == choice->row.pc;
        if (known->path != choice->path || known->first_line > choice->row.line ||
            (starts_here && known->start.view > choice->view))
            continue;
        uint64_t rank = (uint64_t)known->first_line << 32 | (starts_here ? (uint32_t)known->start.view + 2 : 1);
        if (rank > choice->rank) {
            choice->scope = scope;
            choice->rank = rank;
        }
    }
}

static struct pg_error *describe_scopes(struct pg_gcc_rows *rows, struct pg_gcc_namer *namer,
                                        const struct pg_body *body)
{
    rows->scopes.count = rows->borders.count = 0;
    PG_EACH (scope, &body->scopes) {
        struct pg_gcc_scope known;
        struct pg_file_ref file;
        PG_TRY(pg_scope_file(body, scope, &file));
        PG_TRY(pg_gcc_path_of(namer, file, &known.path));
        PG_TRY(pg_scope_first_line(body, scope, &known.first_line));
        PG_TRY(pg_scope_extent(body, scope, &rows->ranges, &known.start));

        /* A function that gcc made up, such as a lambda, has no file of its own. */
        uint32_t number;
        if (!scope->function.line && pg_lines_file_of_view(body->lines, known.start.pc, known.start.view, &number))
            PG_TRY(pg_gcc_path_of(namer, (struct pg_file_ref){body->subprogram->unit->unit, number}, &known.path));
        PG_EACH (range, &rows->ranges) {
            pg_vec_push(&rows->borders, (struct pg_keyed){range->start, rows->scopes.count});
            pg_vec_push(&rows->borders, (struct pg_keyed){range->end, rows->scopes.count});
        }
        pg_vec_push(&rows->borders, (struct pg_keyed){known.start.pc, rows->scopes.count});
        pg_vec_push(&rows->scopes, known);
    }
    pg_sort_keyed(rows->borders.items, rows->borders.count);
    return NULL;
}

static bool marks_statements(const struct pg_lines *lines, size_t first, size_t end)
{
    for (size_t i = first; i + 1 < end; i++)
        if (lines->rows.items[i].pc == lines->rows.items[i + 1].pc && lines->details.items[i].is_statement &&
            !lines->details.items[i + 1].is_statement)
            return true;
    return false;
}

struct pg_error *pg_gcc_rows_read(struct pg_gcc_rows *rows, struct pg_gcc_namer *namer, const struct pg_body *body)
{
    const struct pg_lines *lines = body->lines;
    size_t first, end;
    pg_lines_all_rows(lines, body->range, &first, &end);
    rows->all.count = 0;
    if (!marks_statements(lines, first, end))
        return NULL;
    PG_TRY(describe_scopes(rows, namer, body));

    const struct pg_body_row *code = body->rows.items;
    size_t border = 0;
    for (size_t i = first, view = 0; i < end; i++) {
        struct pg_row row = lines->rows.items[i];
        struct pg_row_detail detail = lines->details.items[i];
        view = i > first && lines->rows.items[i - 1].pc == row.pc ? view + 1 : 0;
        while (code < &pg_vec_last(&body->rows) && code[1].row.pc <= row.pc)
            code++;
        if (!detail.is_statement) {
            if (i + 1 == end || lines->rows.items[i + 1].pc != row.pc)
                pg_vec_push(&rows->all, (struct pg_gcc_row){row, code->scope, false});
            continue;
        }
        struct scope_choice choice = {.row = row, .view = view, .scope = PG_NO_SCOPE};
        PG_TRY(pg_gcc_path_of(namer, (struct pg_file_ref){body->subprogram->unit->unit, detail.file}, &choice.path));
        offer_with_callers(rows, body, code->scope, &choice);
        while (border < rows->borders.count && rows->borders.items[border].key < row.pc)
            border++;
        for (size_t at = border; at < rows->borders.count && rows->borders.items[at].key == row.pc; at++)
            offer_with_callers(rows, body, (uint32_t)rows->borders.items[at].value, &choice);
        pg_vec_push(&rows->all, (struct pg_gcc_row){row, choice.scope, true});
    }
    return NULL;
}

void pg_gcc_rows_deinit(struct pg_gcc_rows *rows)
{
    free(rows->all.items);
    free(rows->scopes.items);
    free(rows->borders.items);
    free(rows->ranges.items);
}
