#include "binary/thunks.h"

/* A thunk may lead to another, such as one that only adds a landing pad. A damaged file could make them a circle. */
enum { LONGEST_CHAIN = 8 };

void pg_thunks_find(struct pg_code *code, const struct pg_symbols *symbols, struct pg_text text)
{
    if (!code->arch->read_thunk)
        return;
    size_t at = 0;
    PG_EACH (symbol, &symbols->all) {
        while (at < code->ranges.count && code->ranges.items[at].start < symbol->pc)
            at++;
        if (at == code->ranges.count || code->ranges.items[at].start != symbol->pc)
            continue;
        const struct pg_symbol_range *range = &code->ranges.items[at];
        struct pg_str bytes = {range->bytes.data, range->end - range->start};
        struct pg_thunk_code found;
        if (code->arch->read_thunk(pg_symbol_name(symbols, symbol), bytes, text.base + range->start, &found)) {
            pg_vec_push(&code->thunks,
                        (struct pg_thunk){range->start, range->start + found.size, pg_text_pc(text, found.target)});
            at++;
        }
    }
}

uint32_t pg_thunks_follow(const struct pg_code *code, uint32_t pc)
{
    const struct pg_thunk *thunk;
    for (int passed = 0; passed < LONGEST_CHAIN && (thunk = pg_thunk_at(code, pc)); passed++)
        pc = thunk->target;
    return pg_code_flow(code, pc) ? pc : PG_EXTERNAL;
}
