#include "binary/dwarf/lines.h"

#include <dwarf.h>

#include "base/sort.h"

/* What a table's header says about its opcodes. */
struct line_program {
    struct pg_str opcodes, operand_counts;
    uint8_t address_scale, first_special;
    struct {
        uint32_t address, line;
    } special[256]; /* what each special opcode adds */
};

/* The registers of DWARF's state machine that profgen needs. */
struct line_machine {
    struct pg_cursor in;
    uint64_t address;
    uint32_t line, column, discriminator, file;
};

enum line_event { ROW, END_OF_SEQUENCE, END_OF_PROGRAM };

static bool read_header(struct pg_cursor in, struct line_program *ret)
{
    uint8_t offset_size = pg_dwarf_enter(&in);
    uint16_t version = pg_cursor_u16(&in);
    pg_cursor_skip(&in, version >= 5 ? 2 : 0);
    uint64_t header_size = pg_cursor_fixed(&in, offset_size);
    struct pg_cursor header = pg_cursor_at(pg_cursor_take(&in, header_size), 0);
    ret->opcodes = pg_cursor_take(&in, pg_cursor_left(&in));

    ret->address_scale = pg_cursor_u8(&header);
    pg_cursor_skip(&header, version >= 4 ? 2 : 1);
    int8_t line_base = (int8_t)pg_cursor_u8(&header);
    uint8_t line_range = pg_cursor_u8(&header);
    ret->first_special = pg_cursor_u8(&header);
    ret->operand_counts = pg_cursor_take(&header, ret->first_special - UINT64_C(1));
    if (in.failed || header.failed || version < 2 || version > 5 || !line_range)
        return false;
    for (int opcode = ret->first_special; opcode < 256; opcode++) {
        int step = opcode - ret->first_special;
        ret->special[opcode].address = (uint32_t)(step / line_range * ret->address_scale);
        ret->special[opcode].line = (uint32_t)(line_base + step % line_range);
    }
    return true;
}

/* Returns whether the opcode ends the sequence. */
static inline bool run_extended(struct line_machine *machine)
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

static inline enum line_event run_to_row(const struct line_program *program, struct line_machine *machine)
{
    struct pg_cursor *in = &machine->in;
    machine->discriminator = 0;
    while (pg_cursor_left(in)) {
        uint8_t opcode = pg_cursor_u8(in);
        if (opcode >= program->first_special) {
            machine->address += program->special[opcode].address;
            machine->line += program->special[opcode].line;
            return ROW;
        }
        switch (opcode) {
        case 0:
            if (run_extended(machine))
                return END_OF_SEQUENCE;
            break;
        case DW_LNS_copy: return ROW;
        case DW_LNS_advance_pc: machine->address += pg_cursor_uleb(in) * program->address_scale; break;
        case DW_LNS_advance_line: machine->line += (uint32_t)pg_cursor_sleb(in); break;
        case DW_LNS_set_file: machine->file = (uint32_t)pg_cursor_uleb(in); break;
        case DW_LNS_set_column: machine->column = (uint32_t)pg_cursor_uleb(in); break;
        case DW_LNS_negate_stmt: break;
        case DW_LNS_const_add_pc: machine->address += program->special[255].address; break;
        case DW_LNS_fixed_advance_pc: machine->address += pg_cursor_u16(in); break;
        default:
            for (uint8_t count = (uint8_t)program->operand_counts.data[opcode - 1]; count; count--)
                pg_cursor_uleb(in);
        }
    }
    return END_OF_PROGRAM;
}

/* Adds the sequence at the cursor, unless its code lies outside the text, and returns the cursor after it. */
static struct pg_cursor read_sequence(struct pg_lines *lines, const struct line_program *program, struct pg_text text,
                                      struct pg_cursor in)
{
    struct line_machine machine = {.in = in, .line = 1, .file = 1};
    size_t first = lines->rows.count;
    uint32_t start = PG_EXTERNAL, pc = 0;
    enum line_event event;
    while ((event = run_to_row(program, &machine)) == ROW) {
        if (lines->rows.count == first)
            start = pg_text_debug_pc(text, machine.address);
        pc = PG_MAX(pc, (uint32_t)PG_MIN(machine.address - text.base, text.size));
        pg_vec_push(&lines->rows, (struct pg_row){pc, machine.line, machine.column, machine.discriminator});
        if (lines->wants_files) {
            lines->files.count = lines->rows.count - 1;
            pg_vec_push(&lines->files, machine.file);
        }
    }
    if (lines->rows.count > first && event == END_OF_PROGRAM)
        pg_cursor_fail(&machine.in); /* the last sequence never ends */
    uint32_t end = (uint32_t)PG_MIN(machine.address - text.base, text.size);
    if (event == END_OF_SEQUENCE && start < end)
        pg_vec_push(&lines->sequences, (struct pg_sequence){{start, end}, first, lines->rows.count - first});
    else
        lines->rows.count = first;
    return machine.in;
}

static bool ends_before(const struct pg_sequence *a, const struct pg_sequence *b, const void *context)
{
    (void)context;
    return a->range.end < b->range.end;
}

PG_DEFINE_SORT(sort_sequences, struct pg_sequence, ends_before)

struct pg_error *pg_lines_read(struct pg_lines *lines, const struct pg_dwarf_sections *sections, uint64_t offset,
                               struct pg_text text)
{
    lines->rows.count = lines->sequences.count = 0;
    struct line_program program;
    if (!read_header(pg_cursor_at(sections->line, offset), &program))
        return pg_dwarf_damaged(sections, ".debug_line", offset);
    struct pg_cursor in = pg_cursor_at(program.opcodes, 0);
    while (!pg_dwarf_only_padding_left(&in))
        in = read_sequence(lines, &program, text, in);
    sort_sequences(lines->sequences.items, lines->sequences.count, NULL);
    pg_mapped_file_note_read(sections->mapping, program.opcodes.size);
    return in.failed ? pg_dwarf_damaged(sections, ".debug_line", offset) : NULL;
}

void pg_lines_deinit(struct pg_lines *lines)
{
    free(lines->rows.items);
    free(lines->files.items);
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

bool pg_lines_file_at(const struct pg_lines *lines, uint32_t pc, uint32_t *ret)
{
    size_t at = find_sequence(lines, pc);
    if (at == lines->sequences.count || lines->sequences.items[at].range.start > pc)
        return false;
    const struct pg_sequence *sequence = &lines->sequences.items[at];
    *ret = lines->files.items[sequence->first_row + find_row(lines, sequence, pc + 1) - 1];
    return true;
}

uint32_t pg_lines_line_of_view(const struct pg_lines *lines, uint32_t pc, uint64_t view)
{
    size_t at = find_sequence(lines, pc);
    if (at == lines->sequences.count)
        return 0;
    const struct pg_sequence *sequence = &lines->sequences.items[at];
    size_t first = find_row(lines, sequence, pc);
    if (view >= sequence->row_count - first)
        return 0;
    struct pg_row row = lines->rows.items[sequence->first_row + first + view];
    return row.pc == pc ? row.line : 0;
}
