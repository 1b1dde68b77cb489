#include "binary/dwarf/lines.h"

#include "base/sort.h"

PG_DEFINE_SORT_BY(sort_sequences, struct pg_sequence, a->range.end < b->range.end)

static void add_sequence(struct pg_lines *lines, const struct pg_line_program *program, struct pg_cursor *in,
                         uint32_t limit)
{
    size_t first = lines->rows.count;
    struct pg_range range =
        pg_line_program_run(program, in, limit, &lines->rows, lines->wants_details ? &lines->details : NULL);
    if (range.start < range.end)
        pg_vec_push(&lines->sequences, (struct pg_sequence){range, first, lines->rows.count - first});
}

/* False if the table is damaged. */
static bool add_all(struct pg_lines *lines, const struct pg_line_program *program)
{
    struct pg_cursor in = pg_cursor_at(program->opcodes, 0);
    while (!pg_dwarf_only_padding_left(&in))
        add_sequence(lines, program, &in, PG_EXTERNAL);
    return !in.failed;
}

/* Lists the first pc and the offset of each sequence in the text, by pc. False if that takes running them. */
static bool list_sequences(const struct pg_line_program *program, pg_keyeds *ret)
{
    for (struct pg_cursor in = pg_cursor_at(program->opcodes, 0); !pg_dwarf_only_padding_left(&in);) {
        uint32_t pc = pg_line_program_first_pc(program, in);
        if (pc != PG_EXTERNAL)
            pg_vec_push(ret, (struct pg_keyed){pc, pg_cursor_offset(&in)});
        if (!pg_line_program_skip(program, &in))
            return false;
    }
    pg_sort_keyed(ret->items, ret->count);
    return true;
}

/* A sequence ends where the next one starts, at the latest. Each is run up to the end of the last needed range that
 * overlaps that much. False if the table is damaged. */
static bool add_needed(struct pg_lines *lines, const struct pg_line_program *program, const pg_keyeds *starts,
                       const pg_ranges *needed)
{
    size_t next = 0, passed = 0;
    uint32_t limit = 0;
    PG_EACH (start, starts) {
        while (next < starts->count && starts->items[next].key <= start->key)
            next++;
        uint64_t latest_end = next < starts->count ? starts->items[next].key : PG_EXTERNAL;
        for (; passed < needed->count && needed->items[passed].start < latest_end; passed++)
            limit = PG_MAX(limit, needed->items[passed].end);
        struct pg_cursor in = pg_cursor_at(program->opcodes, start->value);
        if (limit > start->key)
            add_sequence(lines, program, &in, limit);
        if (in.failed)
            return false;
    }
    return true;
}

struct pg_error *pg_lines_read(struct pg_lines *lines, const struct pg_dwarf_sections *sections, uint64_t offset,
                               struct pg_text text, const pg_ranges *needed)
{
    lines->rows.count = lines->details.count = lines->sequences.count = 0;
    struct pg_line_program program;
    if (!pg_line_program_open(pg_cursor_at(sections->line, offset), text, &program))
        return pg_dwarf_damaged(sections, ".debug_line", offset);
    PG_AUTO_FREE pg_keyeds starts = {0};
    bool whole = needed && list_sequences(&program, &starts) ? add_needed(lines, &program, &starts, needed)
                                                             : add_all(lines, &program);
    sort_sequences(lines->sequences.items, lines->sequences.count);
    pg_mapped_file_note_read(sections->mapping, program.opcodes.size);
    return whole ? NULL : pg_dwarf_damaged(sections, ".debug_line", offset);
}

void pg_lines_deinit(struct pg_lines *lines)
{
    free(lines->rows.items);
    free(lines->details.items);
    free(lines->sequences.items);
}

/* The index of the first sequence that ends after pc. */
static size_t find_sequence(const struct pg_lines *lines, uint32_t pc)
{
    size_t at;
    PG_PARTITION(at, lines->sequences.count, lines->sequences.items[at].range.end <= pc);
    return at;
}

/* The index among a sequence's rows of the first one at or after pc. */
static size_t find_row(const struct pg_lines *lines, const struct pg_sequence *sequence, uint32_t pc)
{
    size_t at;
    PG_PARTITION(at, sequence->row_count, lines->rows.items[sequence->first_row + at].pc < pc);
    return at;
}

/* Appends the rows for a range inside the sequence. `ret` is not empty, and ends at or before the range's start. */
static void append_rows(const struct pg_lines *lines, const struct pg_sequence *sequence, struct pg_range range,
                        pg_rows *ret)
{
    const struct pg_row *rows = lines->rows.items + sequence->first_row;
    size_t first = find_row(lines, sequence, range.start + 1) - 1, end = find_row(lines, sequence, range.end);
    pg_vec_reserve(ret, ret->count + (end - first));
    struct pg_row *last = &pg_vec_last(ret);
    last += last->pc < range.start;
    *last = rows[first];
    last->pc = range.start;
    for (size_t i = first + 1; i < end; i++) {
        last += rows[i].pc > rows[i - 1].pc;
        *last = rows[i];
    }
    ret->count = (size_t)(last - ret->items) + 1;
}

void pg_lines_rows(const struct pg_lines *lines, struct pg_range range, pg_rows *ret)
{
    ret->count = 0;
    for (size_t at = find_sequence(lines, range.start); range.start < range.end; at++) {
        const struct pg_sequence *sequence = at < lines->sequences.count ? &lines->sequences.items[at] : NULL;
        if (sequence && sequence->range.end == range.start)
            continue; /* a second copy of the sequence before */
        pg_vec_push(ret, (struct pg_row){.pc = range.start});
        if (!sequence || sequence->range.start >= range.end)
            break;
        struct pg_range common = {PG_MAX(range.start, sequence->range.start), PG_MIN(range.end, sequence->range.end)};
        append_rows(lines, sequence, common, ret);
        range.start = sequence->range.end;
    }
}

void pg_lines_all_rows(const struct pg_lines *lines, struct pg_range range, size_t *first, size_t *end)
{
    size_t at = find_sequence(lines, range.start);
    *first = *end = 0;
    if (at == lines->sequences.count)
        return;
    const struct pg_sequence *sequence = &lines->sequences.items[at];
    *first = sequence->first_row + find_row(lines, sequence, range.start);
    *end = sequence->first_row + find_row(lines, sequence, range.end);
}

bool pg_lines_file_at(const struct pg_lines *lines, uint32_t pc, uint32_t *ret)
{
    size_t at = find_sequence(lines, pc);
    if (at == lines->sequences.count || lines->sequences.items[at].range.start > pc)
        return false;
    const struct pg_sequence *sequence = &lines->sequences.items[at];
    *ret = lines->details.items[sequence->first_row + find_row(lines, sequence, pc + 1) - 1].file;
    return true;
}

/* Gives the index of the row. False if there is none. */
static bool find_view(const struct pg_lines *lines, uint32_t pc, uint64_t view, size_t *ret)
{
    size_t at = find_sequence(lines, pc);
    if (at == lines->sequences.count)
        return false;
    const struct pg_sequence *sequence = &lines->sequences.items[at];
    size_t first = find_row(lines, sequence, pc);
    *ret = sequence->first_row + first + view;
    return view < sequence->row_count - first && lines->rows.items[*ret].pc == pc;
}

uint32_t pg_lines_line_of_view(const struct pg_lines *lines, uint32_t pc, uint64_t view)
{
    size_t row;
    return find_view(lines, pc, view, &row) ? lines->rows.items[row].line : 0;
}

bool pg_lines_file_of_view(const struct pg_lines *lines, uint32_t pc, uint64_t view, uint32_t *ret)
{
    size_t row;
    if (!find_view(lines, pc, view, &row))
        return false;
    *ret = lines->details.items[row].file;
    return true;
}
