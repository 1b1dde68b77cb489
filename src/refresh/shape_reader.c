#include "refresh/shape_reader.h"

#include "binary/thunks.h"
#include "profile/encoding.h"

uint32_t pg_shape_reader_add_function(struct pg_shape_reader *reader, struct pg_str name, struct pg_str path)
{
    struct pg_built_program *program = reader->program;
    name = pg_name_in_compiler(reader->profile, name);
    if (!name.size)
        return 0;
    bool has_files = reader->profile->gcc.version >= PG_GCOV_WITH_FILES;
    uint32_t id = pg_gcc_intern(&program->gcc, &program->names, name, has_files ? path : pg_str_of(""));
    pg_shapes_add(&program->shapes, id);
    return id;
}

void pg_shape_reader_add_instruction(struct pg_shape_reader *reader, uint32_t function, pg_spot spot, uint32_t pc,
                                     struct pg_range own)
{
    const struct pg_code *code = &reader->binary->code;
    enum pg_flow flow = pg_code_flow(code, pc);
    if (flow != PG_FLOW_CALL && flow != PG_FLOW_JUMP && flow != PG_FLOW_INDIRECT_JUMP)
        return;
    uint32_t target = pg_code_direct_target(code, pc);
    if (target == PG_EXTERNAL)
        pg_shapes_add_feature(&reader->program->shapes,
                              (struct pg_feature){function, spot, 0, PG_FEATURE_CALLS_ANYTHING});
    else if (flow == PG_FLOW_CALL || target < own.start || target >= own.end)
        pg_vec_push(&reader->calls, (struct pg_direct_call){function, spot, pg_thunks_follow(code, target)});
}

uint32_t pg_shape_reader_function_at(struct pg_shape_reader *reader, uint32_t pc)
{
    const struct pg_symbols *symbols = &reader->binary->symbols;
    uint32_t known = pg_table_get(&reader->starts, pc, 0);
    if (known || pc == PG_EXTERNAL)
        return known;
    struct pg_symbol_slice at_start = pg_symbols_within(symbols, pc, pc + 1);
    PG_EACH (symbol, &at_start)
        if (symbol->is_function && !known)
            known =
                pg_shape_reader_add_function(reader, pg_name_of_origin(pg_symbol_name(symbols, symbol)), pg_str_of(""));
    if (known)
        pg_table_put(&reader->starts, pc, 0, known);
    return known;
}

static bool starts_cold_part(const struct pg_symbols *symbols, uint32_t pc)
{
    struct pg_symbol_slice at_start = pg_symbols_within(symbols, pc, pc + 1);
    return at_start.count && pg_str_find(pg_symbol_name(symbols, at_start.items), ".cold");
}

void pg_shape_reader_add_calls(struct pg_shape_reader *reader)
{
    PG_EACH (call, &reader->calls) {
        uint32_t callee = pg_shape_reader_function_at(reader, call->target);
        if (callee && callee == call->function && starts_cold_part(&reader->binary->symbols, call->target))
            continue;
        pg_shapes_add_feature(&reader->program->shapes, (struct pg_feature){call->function, call->spot, callee,
                                                                            callee ? 0 : PG_FEATURE_CALLS_OUTSIDE});
    }
}
