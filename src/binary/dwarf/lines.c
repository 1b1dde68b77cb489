#include "binary/dwarf/lines.h"

#include <dwarf.h>

#include "base/sort.h"

enum { ROWS_PER_BOOKMARK = 64 };

enum event { ROW, END_OF_SEQUENCE, END_OF_PROGRAM };

struct machine {
    struct pg_cursor in;
    uint64_t address;
    uint32_t line, column, discriminator;
};

static inline bool run_extended(struct machine *machine)
{
    uint64_t size = pg_cursor_uleb(&machine->in);
    struct pg_cursor operands = pg_cursor_at(pg_cursor_take(&machine->in, size), 0);
    uint8_t opcode = pg_cursor_u8(&operands);
    if (opcode == DW_LNE_set_discriminator)
        machine->discriminator = (uint32_t)pg_cursor_uleb(&operands);
    else if (opcode == DW_LNE_set_address)
        machine->address = pg_cursor_fixed(&operands, PG_MIN(pg_cursor_left(&operands), 8));
    if (operands.failed)
        pg_cursor_fail(&machine->in);
    return opcode == DW_LNE_end_sequence;
}

__attribute__((always_inline)) static inline enum event run_to_row(const struct pg_lines *lines,
                                                                   struct machine *machine)
{
    struct pg_cursor *in = &machine->in;
    machine->discriminator = 0;
    while (pg_cursor_left(in)) {
        uint8_t opcode = pg_cursor_u8(in);
        if (opcode >= lines->opcode_base) {
            machine->address += lines->steps[opcode].address;
            machine->line += lines->steps[opcode].line;
            return ROW;
        }
        switch (opcode) {
        case 0:
            if (run_extended(machine))
                return END_OF_SEQUENCE;
            break;
        case DW_LNS_copy: return ROW;
        case DW_LNS_advance_pc: machine->address += pg_cursor_uleb(in) * lines->address_scale; break;
        case DW_LNS_advance_line: machine->line += (uint32_t)pg_cursor_sleb(in); break;
        case DW_LNS_set_file: pg_cursor_uleb(in); break;
        case DW_LNS_set_column: machine->column = (uint32_t)pg_cursor_uleb(in); break;
        case DW_LNS_negate_stmt: break;
        case DW_LNS_const_add_pc: machine->address += lines->steps[255].address; break;
        case DW_LNS_fixed_advance_pc: machine->address += pg_cursor_u16(in); break;
        default:
            for (uint8_t count = (uint8_t)lines->operand_counts.data[opcode - 1]; count; count--)
                pg_cursor_uleb(in);
        }
    }
    return END_OF_PROGRAM;
}

static bool read_header(struct pg_lines *lines, struct pg_cursor in)
{
    uint8_t offset_size = pg_dwarf_enter(&in);
    uint16_t version = pg_cursor_u16(&in);
    pg_cursor_skip(&in, version >= 5 ? 2 : 0);
    uint64_t header_size = pg_cursor_fixed(&in, offset_size);
    struct pg_cursor header = pg_cursor_at(pg_cursor_take(&in, header_size), 0);
    lines->program = pg_cursor_take(&in, pg_cursor_left(&in));

    lines->address_scale = pg_cursor_u8(&header);
    pg_cursor_skip(&header, version >= 4 ? 2 : 1);
    int8_t line_base = (int8_t)pg_cursor_u8(&header);
    lines->line_range = pg_cursor_u8(&header);
    lines->opcode_base = pg_cursor_u8(&header);
    lines->operand_counts = pg_cursor_take(&header, lines->opcode_base - UINT64_C(1));
    if (in.failed || header.failed || version < 2 || version > 5 || !lines->line_range)
        return false;
    for (int opcode = lines->opcode_base; opcode < 256; opcode++) {
        int step = opcode - lines->opcode_base;
        lines->steps[opcode].address = (uint32_t)(step / lines->line_range * lines->address_scale);
        lines->steps[opcode].line = (uint32_t)(line_base + step % lines->line_range);
    }
    return true;
}

static void add_bookmark(struct pg_lines *lines, const struct machine *machine)
{
    pg_vec_push(&lines->bookmarks, (struct pg_line_state){machine->address, pg_cursor_offset(&machine->in),
                                                          machine->line, machine->column});
}

static struct pg_cursor index_sequence(struct pg_lines *lines, struct pg_cursor in)
{
    struct machine machine = {.in = in, .line = 1};
    size_t first = lines->bookmarks.count;
    add_bookmark(lines, &machine);
    uint32_t start = PG_EXTERNAL;
    enum event event;
    size_t rows = 0;
    for (; (event = run_to_row(lines, &machine)) == ROW; rows++) {
        if (!rows)
            start = pg_dwarf_pc(lines->text, machine.address);
        else if (rows % ROWS_PER_BOOKMARK == 0)
            add_bookmark(lines, &machine);
    }
    if (rows && event == END_OF_PROGRAM)
        pg_cursor_fail(&machine.in); /* the last sequence never ends */
    uint32_t end = (uint32_t)PG_MIN(machine.address - lines->text.base, lines->text.size);
    if (event == END_OF_SEQUENCE && start < end)
        pg_vec_push(&lines->sequences, (struct pg_sequence){start, end, first, lines->bookmarks.count - first});
    else
        lines->bookmarks.count = first;
    return machine.in;
}

static bool ends_before(const struct pg_sequence *a, const struct pg_sequence *b, const void *context)
{
    (void)context;
    return a->end < b->end;
}

PG_DEFINE_SORT(sort_sequences, struct pg_sequence, ends_before)

struct pg_error *pg_lines_read(struct pg_lines *lines, const struct pg_dwarf *file, uint64_t offset,
                               struct pg_text text)
{
    lines->text = text;
    if (!read_header(lines, pg_cursor_at(file->sections.line, offset)))
        return pg_dwarf_damaged(file, ".debug_line", offset);
    struct pg_cursor in = pg_cursor_at(lines->program, 0);
    while (!pg_dwarf_only_padding_left(&in))
        in = index_sequence(lines, in);
    sort_sequences(lines->sequences.items, lines->sequences.count, NULL);
    return in.failed ? pg_dwarf_damaged(file, ".debug_line", offset) : NULL;
}

void pg_lines_deinit(struct pg_lines *lines)
{
    free(lines->sequences.items);
    free(lines->bookmarks.items);
}

/* Of several rows for one address, the last counts. */
static void add_row(pg_rows *rows, struct pg_row row)
{
    if (rows->count && pg_vec_last(rows).pc >= row.pc)
        row.pc = rows->items[--rows->count].pc;
    pg_vec_push(rows, row);
}

static void decode_rows(const struct pg_lines *lines, const struct pg_sequence *sequence, struct pg_range range,
                        pg_rows *ret)
{
    const struct pg_line_state *bookmarks = lines->bookmarks.items + sequence->first_bookmark;
    uint64_t start = lines->text.base + range.start, end = lines->text.base + range.end;
    size_t at;
    PG_PARTITION(at, sequence->bookmark_count, bookmarks[at].address <= start);

    /* A bookmark follows its row, so the row in force at the start may be that of the nearest one. */
    const struct pg_line_state *from = &bookmarks[at > 2 ? at - 2 : 0];
    struct machine machine = {pg_cursor_at(lines->program, from->offset), from->address, from->line, from->column, 0};
    while (run_to_row(lines, &machine) == ROW && machine.address < end)
        add_row(ret, (struct pg_row){(uint32_t)(PG_MAX(machine.address, start) - lines->text.base), machine.line,
                                     machine.column, machine.discriminator});
}

void pg_lines_rows(const struct pg_lines *lines, struct pg_range range, pg_rows *ret)
{
    size_t at;
    ret->count = 0;
    PG_PARTITION(at, lines->sequences.count, lines->sequences.items[at].end <= range.start);
    for (; range.start < range.end; at++) {
        add_row(ret, (struct pg_row){.pc = range.start});
        const struct pg_sequence *sequence = at < lines->sequences.count ? &lines->sequences.items[at] : NULL;
        if (!sequence || sequence->start >= range.end)
            break;
        decode_rows(lines, sequence,
                    (struct pg_range){PG_MAX(range.start, sequence->start), PG_MIN(range.end, sequence->end)}, ret);
        range.start = sequence->end;
    }
}

uint32_t pg_lines_line_of_view(const struct pg_lines *lines, uint32_t pc, uint64_t view)
{
    size_t at;
    PG_PARTITION(at, lines->sequences.count, lines->sequences.items[at].end <= pc);
    if (at == lines->sequences.count)
        return 0;
    const struct pg_sequence *sequence = &lines->sequences.items[at];
    const struct pg_line_state *bookmarks = lines->bookmarks.items + sequence->first_bookmark;
    uint64_t address = lines->text.base + pc;
    PG_PARTITION(at, sequence->bookmark_count, bookmarks[at].address < address);
    const struct pg_line_state *from = &bookmarks[at ? at - 1 : 0];
    struct machine machine = {pg_cursor_at(lines->program, from->offset), from->address, from->line, from->column, 0};
    while (run_to_row(lines, &machine) == ROW && machine.address <= address)
        if (machine.address == address && view-- == 0)
            return machine.line;
    return 0;
}
