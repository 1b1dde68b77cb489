#include "binary/dwarf/line_program.h"

#include <dwarf.h>

#include "binary/dwarf/sections.h"

/* The registers of DWARF's state machine that profgen needs. */
struct line_machine {
    struct pg_cursor in;
    uint64_t address;
    uint32_t line, column, discriminator, file;
    bool is_statement;
};

enum line_event { ROW, END_OF_SEQUENCE, END_OF_PROGRAM };

bool pg_line_program_open(struct pg_cursor in, struct pg_text text, struct pg_line_program *ret)
{
    ret->text = text;
    uint8_t offset_size = pg_dwarf_enter(&in);
    uint16_t version = pg_cursor_u16(&in);
    pg_cursor_skip(&in, version >= 5 ? 2 : 0);
    uint64_t header_size = pg_cursor_fixed(&in, offset_size);
    struct pg_cursor header = pg_cursor_at(pg_cursor_take(&in, header_size), 0);
    ret->opcodes = pg_cursor_take(&in, pg_cursor_left(&in));

    ret->address_scale = pg_cursor_u8(&header);
    pg_cursor_skip(&header, version >= 4 ? 1 : 0);
    ret->starts_as_statement = pg_cursor_u8(&header);
    int8_t line_base = (int8_t)pg_cursor_u8(&header);
    uint8_t line_range = pg_cursor_u8(&header);
    ret->first_special = pg_cursor_u8(&header);
    ret->operand_counts = pg_cursor_take(&header, ret->first_special - UINT64_C(1));
    if (in.failed || header.failed || version < 2 || version > 5 || !line_range)
        return false;
    bool has_standard_opcodes = ret->first_special > DW_LNS_negate_stmt;
    for (int opcode = 0; opcode < 256; opcode++)
        ret->ends_usual_row[opcode] = has_standard_opcodes && (opcode == DW_LNS_copy || opcode >= ret->first_special);
    ret->special[DW_LNS_copy].address = ret->special[DW_LNS_copy].line = 0;
    for (int opcode = ret->first_special; opcode < 256; opcode++) {
        int step = opcode - ret->first_special;
        ret->special[opcode].address = (uint32_t)(step / line_range * ret->address_scale);
        ret->special[opcode].line = (uint32_t)(line_base + step % line_range);
    }
    return true;
}

/* Returns whether the opcode ends the sequence. */
__attribute__((always_inline)) static inline bool run_extended(struct line_machine *machine)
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

__attribute__((always_inline)) static inline enum line_event run_to_row(const struct pg_line_program *program,
                                                                        struct line_machine *machine)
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
        case DW_LNS_negate_stmt: machine->is_statement = !machine->is_statement; break;
        case DW_LNS_const_add_pc: machine->address += program->special[255].address; break;
        case DW_LNS_fixed_advance_pc: machine->address += pg_cursor_u16(in); break;
        default:
            for (uint8_t count = (uint8_t)program->operand_counts.data[opcode - 1]; count; count--)
                pg_cursor_uleb(in);
        }
    }
    return END_OF_PROGRAM;
}

/* A conditional move. The empty statements keep a compiler from making a branch of it. */
static inline uint64_t choose(bool condition, uint64_t if_true, uint64_t if_false)
{
    __asm__("" : "+r"(if_true));
    uint64_t chosen = __builtin_expect_with_probability(condition, true, 0.5) ? if_true : if_false;
    __asm__("" : "+r"(chosen));
    return chosen;
}

/* An opcode that may come next, with a LEB128 operand of one byte or two. */
struct optional_opcode {
    uint32_t mask; /* all ones if it is there */
    uint32_t size, operand, sign_bit;
    bool is_too_long;
};

static inline struct optional_opcode optional_opcode(uint64_t bytes, uint8_t opcode)
{
    uint32_t mask = -(uint32_t)((uint8_t)bytes == opcode), operand = (uint32_t)bytes >> 8, is_long = operand >> 7 & 1;
    return (struct optional_opcode){mask, (2 + is_long) & mask, (operand & 0x7f) | (operand >> 1 & 0x3f80 & -is_long),
                                    0x40 + (0x1fc0 & -is_long), mask & operand & operand >> 8 & 0x80};
}

/* Most rows are made by some of these opcodes, in this order: DW_LNS_set_file, DW_LNS_set_column, DW_LNS_negate_stmt,
 * DW_LNS_advance_line, and a special one or DW_LNS_copy. Which ones come cannot be predicted, so this runs them without
 * branching. It returns false, and changes nothing, if the row is of another kind. */
__attribute__((always_inline)) static inline bool run_usual_row(const struct pg_line_program *program,
                                                                struct line_machine *machine)
{
    if (pg_cursor_left(&machine->in) < 2 * sizeof(uint64_t))
        return false;
    const char *at = machine->in.at;
    uint64_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    struct optional_opcode file = optional_opcode(bytes, DW_LNS_set_file);
    bytes = choose((uint8_t)bytes == DW_LNS_set_file, choose(bytes & 0x8000, bytes >> 24, bytes >> 16), bytes);
    bool has_column = (uint8_t)bytes == DW_LNS_set_column;
    uint32_t column = (uint8_t)(bytes >> 8) & -(uint32_t)has_column;
    at += file.size + 2 * has_column;
    bool negates = (uint8_t)choose(has_column, bytes >> 16, bytes) == DW_LNS_negate_stmt;
    at += negates;
    memcpy(&bytes, at, sizeof bytes);
    struct optional_opcode line = optional_opcode(bytes, DW_LNS_advance_line);
    uint8_t last = (uint8_t)at[line.size];
    if (__builtin_expect((file.is_too_long | line.is_too_long | column >> 7) || !program->ends_usual_row[last], 0))
        return false;

    machine->in.at = at + 1 + line.size;
    machine->file = (machine->file & ~file.mask) | (file.operand & file.mask);
    machine->column = (machine->column & ((uint32_t)has_column - 1)) | column;
    machine->is_statement ^= negates;
    machine->line += (((line.operand ^ line.sign_bit) - line.sign_bit) & line.mask) + program->special[last].line;
    machine->address += program->special[last].address;
    machine->discriminator = 0;
    return true;
}

uint32_t pg_line_program_first_pc(const struct pg_line_program *program, struct pg_cursor in)
{
    struct line_machine machine = {.in = in};
    return run_to_row(program, &machine) == ROW ? pg_text_debug_pc(program->text, machine.address) : PG_EXTERNAL;
}

__attribute__((always_inline)) static inline struct pg_range run_sequence(const struct pg_line_program *program,
                                                                          struct pg_cursor *in, uint32_t limit,
                                                                          pg_rows *rows, pg_row_details *details)
{
    struct pg_text text = program->text;
    struct line_machine machine = {.in = *in, .line = 1, .file = 1, .is_statement = program->starts_as_statement};
    size_t first = rows->count;
    uint32_t start = PG_EXTERNAL, pc = 0;
    enum line_event event;
    while ((event = run_usual_row(program, &machine) ? ROW : run_to_row(program, &machine)) == ROW) {
        uint32_t own_pc = (uint32_t)PG_MIN(machine.address - text.base, text.size);
        pc = PG_MAX(pc, own_pc);
        if (pc >= limit)
            break;
        if (rows->count == first)
            start = pg_text_debug_pc(text, machine.address);
        pg_vec_push(rows, (struct pg_row){pc, machine.line, machine.column, machine.discriminator});
        if (details)
            pg_vec_push(details, (struct pg_row_detail){machine.file, machine.is_statement});
    }
    if (rows->count > first && event == END_OF_PROGRAM)
        pg_cursor_fail(&machine.in); /* the last sequence never ends */
    *in = machine.in;
    uint32_t end = (uint32_t)PG_MIN(machine.address - text.base, text.size);
    if (!in->failed && start < end)
        return (struct pg_range){start, end};
    rows->count = first;
    if (details)
        details->count = first;
    return (struct pg_range){0, 0};
}

/* Without details, the compiler can leave out all work on their registers. */
struct pg_range pg_line_program_run(const struct pg_line_program *program, struct pg_cursor *in, uint32_t limit,
                                    pg_rows *rows, pg_row_details *details)
{
    return details ? run_sequence(program, in, limit, rows, details) : run_sequence(program, in, limit, rows, NULL);
}

/* The next bytes that look like DW_LNE_end_sequence or DW_LNE_set_address, or NULL. Both start with a zero, of which a
 * program has few. */
static const char *find_end_or_address(struct pg_cursor in)
{
    for (const char *at = in.at; (at = memchr(at, 0, (size_t)(in.end - at))) && in.end - at >= 3; at++)
        if ((at[1] == 1 && at[2] == DW_LNE_end_sequence) || at[2] == DW_LNE_set_address)
            return at;
    return NULL;
}

/* A place near `at`, and not after it, where an opcode surely starts. One starts at `known`, and no address is set
 * between the two. A byte from the first special opcode up to 127 is then either that opcode or the last byte of an
 * operand, and in both cases the next byte is an opcode. The exceptions are the length of an extended opcode, and the
 * first half of the operand of DW_LNS_fixed_advance_pc. */
static const char *opcode_before(const struct pg_line_program *program, const char *known, const char *at)
{
    for (; at - known >= 2; at--) {
        uint8_t last = (uint8_t)at[-1];
        if (last >= program->first_special && last < 0x80 && at[-2] && at[-2] != DW_LNS_fixed_advance_pc)
            return at;
    }
    return known;
}

/* Operands can look like the end of a sequence, so this runs the few opcodes around each likely one to make sure. */
bool pg_line_program_skip(const struct pg_line_program *program, struct pg_cursor *in)
{
    if (program->first_special <= DW_LNS_fixed_advance_pc || program->first_special > DW_LNS_set_isa + 1)
        return false;
    struct line_machine machine = {.in = *in};
    for (const char *likely; (likely = find_end_or_address(machine.in));) {
        machine.in.at = opcode_before(program, machine.in.at, likely);
        while (machine.in.at <= likely) {
            if (run_to_row(program, &machine) == END_OF_SEQUENCE) {
                *in = machine.in;
                return !in->failed;
            }
        }
    }
    return false;
}
