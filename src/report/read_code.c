#include "report/read_code.h"

#include "binary/discriminator.h"
#include "binary/dwarf/body.h"
#include "binary/dwarf/debug.h"
#include "report/place_offsets.h"
#include "report/place_probes.h"

struct code_reader {
    struct pg_report *report;
    const struct pg_binary *binary;
    const struct pg_probes *probes; /* NULL for a profile by lines */
    struct pg_offset_placer offset_placer;
    struct pg_probe_placer probe_placer;
    struct pg_lines lines; /* of the current unit */

    /* The rest describes the current body. */
    struct pg_body_reader bodies;
    pg_u32s functions;     /* for each scope, its function's index in the report, or PG_NO_FUNCTION */
    PG_VEC(bool) has_loop; /* for each scope, whether its code jumps backward into itself */
    pg_u32s pcs;           /* of the instructions in `code` */
    struct pg_probed_code code;
};

static void code_reader_deinit(struct code_reader *reader)
{
    free(reader->offset_placer.positions.items);
    pg_probe_placer_deinit(&reader->probe_placer);
    pg_lines_deinit(&reader->lines);
    pg_body_reader_deinit(&reader->bodies);
    free(reader->functions.items);
    free(reader->has_loop.items);
    free(reader->pcs.items);
    free(reader->code.instructions.items);
    free(reader->code.probes.items);
}

/* Gives PG_NO_FUNCTION for NULL, and for a function whose counts cannot be put on lines. */
static uint32_t index_of(const struct pg_report *report, const struct pg_report_function *function)
{
    return function && function->status == PG_REPORT_HAS_SOURCE ? (uint32_t)(function - report->functions.items)
                                                                : PG_NO_FUNCTION;
}

/* Gives the innermost function of a row, or PG_NO_FUNCTION, and the row's position. */
static struct pg_error *read_row(struct code_reader *reader, const struct pg_body_row *row, uint32_t *function,
                                 struct pg_report_position *position)
{
    *function = row->scope == PG_NO_SCOPE ? PG_NO_FUNCTION : reader->functions.items[row->scope];
    *position = (struct pg_report_position){.line = row->row.line};
    uint32_t number;
    if (*function == PG_NO_FUNCTION || !row->row.line || !pg_lines_file_at(&reader->lines, row->row.pc, &number))
        return NULL;
    struct pg_file_ref file = {reader->bodies.body.subprogram->unit->unit, number};
    return pg_report_other_file(reader->report, &reader->report->functions.items[*function], file,
                                &position->other_file);
}

static uint32_t end_of_row(const struct pg_body *body, const struct pg_body_row *row)
{
    return row == &pg_vec_last(&body->rows) ? body->range.end : row[1].row.pc;
}

/* A loop is in the innermost scope that holds both ends of a backward jump, and in the scopes around that one. */
static void mark_loop(struct code_reader *reader, const struct pg_body *body, uint32_t from_scope, uint32_t target)
{
    size_t at;
    PG_PARTITION(at, body->rows.count, body->rows.items[at].row.pc <= target);
    uint32_t a = from_scope, b = at ? body->rows.items[at - 1].scope : PG_NO_SCOPE;
    if (a == PG_NO_SCOPE || b == PG_NO_SCOPE)
        return;
    while (a != b) { /* a scope comes after its parent */
        if (a > b)
            a = body->scopes.items[a].parent;
        else
            b = body->scopes.items[b].parent;
    }
    for (; a != PG_NO_SCOPE; a = body->scopes.items[a].parent)
        reader->has_loop.items[a] = true;
}

/* Only a profile with full contexts by lines needs to know the loops, and finding them means decoding the code. */
static void find_loops(struct code_reader *reader, const struct pg_body *body)
{
    const struct pg_code *code = &reader->binary->code;
    reader->has_loop.count = 0;
    pg_vec_extend(&reader->has_loop, body->scopes.count);
    if (reader->probes || !(reader->report->sides[0].kind.contexts || reader->report->sides[1].kind.contexts))
        return;
    PG_EACH (row, &body->rows) {
        for (uint32_t pc = pg_code_search(code, row->row.pc); pc < end_of_row(body, row); pc = pg_code_next(code, pc)) {
            enum pg_flow flow = pg_code_flow(code, pc);
            uint32_t target =
                flow == PG_FLOW_JUMP || flow == PG_FLOW_CONDITIONAL ? pg_code_jump_target(code, pc) : PG_EXTERNAL;
            if (target <= pc || flow == PG_FLOW_INDIRECT_JUMP)
                mark_loop(reader, body, row->scope, PG_MIN(target, pc));
        }
    }
}

static struct pg_error *add_inlined_calls(struct code_reader *reader, const struct pg_body *body)
{
    PG_EACH (scope, &body->scopes) {
        uint32_t caller = scope->parent == PG_NO_SCOPE ? PG_NO_FUNCTION : reader->functions.items[scope->parent];
        if (caller == PG_NO_FUNCTION)
            continue;
        struct pg_report_position position = {.line = scope->call.line};
        struct pg_file_ref file;
        PG_TRY(pg_scope_call_file(body, scope, &file));
        PG_TRY(
            pg_report_other_file(reader->report, &reader->report->functions.items[caller], file, &position.other_file));
        if (!reader->probes)
            pg_offset_placer_add(&reader->offset_placer, caller, position,
                                 reader->has_loop.items[scope - body->scopes.items] ? PG_CODE_INLINED_LOOP
                                                                                    : PG_CODE_INLINED_CALL);
        else if ((scope->call.discriminator & 7) == 7) /* the mark of a discriminator that holds a probe */
            pg_probe_placer_add_inlined_call(&reader->probe_placer, caller,
                                             pg_discriminator_probe_index(scope->call.discriminator), position);
    }
    return NULL;
}

static struct pg_error *add_rows(struct code_reader *reader, const struct pg_body *body)
{
    PG_EACH (row, &body->rows) {
        uint32_t function;
        struct pg_report_position position;
        PG_TRY(read_row(reader, row, &function, &position));
        if (function != PG_NO_FUNCTION)
            pg_offset_placer_add(&reader->offset_placer, function, position, PG_CODE_INSTRUCTION);
    }
    return NULL;
}

/* Padding gets no function, since it belongs to no line although the line table covers it. */
static struct pg_error *list_instructions(struct code_reader *reader, const struct pg_body *body)
{
    const struct pg_code *code = &reader->binary->code;
    reader->pcs.count = reader->code.instructions.count = 0;
    PG_EACH (row, &body->rows) {
        struct pg_placed_instruction instruction = {0};
        PG_TRY(read_row(reader, row, &instruction.function, &instruction.position));
        for (uint32_t pc = pg_code_search(code, row->row.pc); pc < end_of_row(body, row); pc = pg_code_next(code, pc)) {
            instruction.flow = pg_code_flow(code, pc);
            pg_vec_push(&reader->pcs, pc);
            pg_vec_push(&reader->code.instructions, instruction);
            if (pg_code_is_padding(code, pc))
                pg_vec_last(&reader->code.instructions).function = PG_NO_FUNCTION;
        }
    }
    return NULL;
}

/* False if no instruction of the current body starts at pc. */
static bool find_instruction(const struct code_reader *reader, uint32_t pc, uint32_t *ret)
{
    size_t at;
    PG_PARTITION(at, reader->pcs.count, reader->pcs.items[at] < pc);
    *ret = (uint32_t)at;
    return at < reader->pcs.count && reader->pcs.items[at] == pc;
}

static void mark_jump_targets(struct code_reader *reader)
{
    struct pg_placed_instruction *instructions = reader->code.instructions.items;
    for (size_t i = 0; i < reader->pcs.count; i++) {
        uint32_t target;
        if ((instructions[i].flow == PG_FLOW_JUMP || instructions[i].flow == PG_FLOW_CONDITIONAL) &&
            find_instruction(reader, pg_code_jump_target(&reader->binary->code, reader->pcs.items[i]), &target)) {
            instructions[target].is_jump_target = true;
            instructions[i].target = target + 1;
        }
    }
}

static void list_probes(struct code_reader *reader, struct pg_range range)
{
    const struct pg_probes *probes = reader->probes;
    reader->code.probes.count = 0;
    for (size_t at = pg_probes_from(probes, range.start), end = pg_probes_from(probes, range.end); at < end; at++) {
        const struct pg_probe *probe = &probes->all.items[probes->by_pc.items[at].value];
        uint64_t guid = probes->owners.items[probe->owner].guid;
        struct pg_probe_copy copy = {.function =
                                         index_of(reader->report, pg_report_function_with(reader->report, guid)),
                                     .index = probe->index,
                                     .is_call = probe->type != PG_PROBE_BLOCK};
        if (copy.function != PG_NO_FUNCTION && find_instruction(reader, probe->pc, &copy.instruction))
            pg_vec_push(&reader->code.probes, copy);
    }
}

static struct pg_error *add_body(struct code_reader *reader, const struct pg_body *body)
{
    /* The copies of probes in a function that the profiles lack add nothing to any count. */
    if (reader->probes && !pg_report_function_named(reader->report, body->scopes.items[0].function.name))
        return NULL;
    reader->functions.count = 0;
    PG_EACH (scope, &body->scopes)
        pg_vec_push(&reader->functions,
                    index_of(reader->report, pg_report_function_named(reader->report, scope->function.name)));
    find_loops(reader, body);
    PG_TRY(add_inlined_calls(reader, body));
    if (!reader->probes)
        return add_rows(reader, body);
    PG_TRY(list_instructions(reader, body));
    mark_jump_targets(reader);
    list_probes(reader, body->range);
    pg_probe_placer_add_code(&reader->probe_placer, &reader->code);
    return NULL;
}

static struct pg_error *add_unit(struct code_reader *reader, const struct pg_compile_unit *unit)
{
    PG_TRY(pg_compile_unit_read_lines(unit, NULL, &reader->lines));
    PG_EACH (subprogram, &unit->subprograms) {
        struct pg_range range = pg_body_range_of(subprogram);
        if (range.start >= range.end)
            continue;
        PG_TRY(pg_body_read(&reader->bodies, subprogram, &reader->lines));
        PG_TRY(add_body(reader, &reader->bodies.body));
    }
    return NULL;
}

struct pg_error *pg_report_read_code(struct pg_report *report, const struct pg_binary *binary,
                                     const struct pg_probes *probes, const bool *used_units)
{
    PG_CLEANUP(code_reader_deinit) struct code_reader reader = {
        .report = report,
        .binary = binary,
        .probes = probes,
        .offset_placer.report = report,
        .probe_placer.report = report,
        .lines.wants_details = true,
    };
    for (size_t i = 0; i < binary->debug->units.count; i++)
        if (used_units[i])
            PG_TRY(add_unit(&reader, &binary->debug->units.items[i]));
    if (probes)
        pg_probe_placer_finish(&reader.probe_placer);
    else
        pg_offset_placer_finish(&reader.offset_placer);
    return NULL;
}
