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

static bool is_near_return(const struct pg_code *code, uint32_t pc)
{
    for (unsigned i = 0; i < code->arch->unsafe_until_return && pc != PG_EXTERNAL; i++, pc = pg_code_next(code, pc))
        if (pg_code_flow(code, pc) == PG_FLOW_RETURN)
            return true;
    return false;
}

bool pg_code_lacks_frame(const struct pg_code *code, uint32_t pc)
{
    if (!pg_code_flow(code, pc))
        return false;
    uint32_t at = code->ranges.items[pg_code_range_index(code, pc)].start;
    for (unsigned i = 1; i < code->arch->unsafe_after_entry; i++)
        at += pg_code_size(code, at);
    return pc <= at || is_near_return(code, pc);
}

struct pg_error *pg_leaf_is_unsafe(const struct pg_binary *binary, uint32_t pc, bool symbols_are_functions, bool *ret)
{
    const struct pg_code *code = &binary->code;
    *ret = false;
    if (!pg_code_flow(code, pc))
        return NULL;
    *ret = is_near_return(code, pc);
    for (uint32_t at = pc, i = 0; !*ret && i < code->arch->unsafe_after_entry && at != PG_EXTERNAL; i++) {
        PG_TRY(starts_function(binary, at, symbols_are_functions, ret));
        at = pg_code_previous(code, at);
    }
    return NULL;
}
