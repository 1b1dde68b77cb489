#include "binary/leaves.h"

#include "binary/dwarf/debug.h"

static struct pg_error *starts_function(const struct pg_binary *binary, uint32_t pc, bool symbols_are_functions,
                                        bool *ret)
{
    struct pg_subprogram_range *subprogram;
    PG_TRY(pg_debug_subprogram_at(binary->debug, pc, &subprogram));
    *ret = subprogram && subprogram->range.start == pc;
    if (!subprogram && symbols_are_functions) {
        struct pg_symbol_slice here = pg_symbols_within(&binary->symbols, pc, pc + 1);
        PG_EACH (symbol, &here)
            *ret |= symbol->is_function && symbol->size;
    }
    return NULL;
}

struct pg_error *pg_leaf_is_unsafe(const struct pg_binary *binary, uint32_t pc, bool symbols_are_functions, bool *ret)
{
    const struct pg_code *code = &binary->code;
    *ret = false;
    if (!pg_code_flow(code, pc))
        return NULL;
    for (uint32_t at = pc, i = 0; !*ret && i < code->arch->unsafe_until_return && at != PG_EXTERNAL; i++) {
        *ret = pg_code_flow(code, at) == PG_FLOW_RETURN;
        at = pg_code_next(code, at);
    }
    for (uint32_t at = pc, i = 0; !*ret && i < code->arch->unsafe_after_entry && at != PG_EXTERNAL; i++) {
        PG_TRY(starts_function(binary, at, symbols_are_functions, ret));
        at = pg_code_previous(code, at);
    }
    return NULL;
}
