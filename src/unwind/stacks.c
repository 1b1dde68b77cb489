#include "unwind/stacks.h"

#include "binary/debug.h"

enum { SAFE = 1, UNSAFE = 2 };

static struct pg_error *starts_function(const struct pg_stack_reader *reader, uint32_t pc, bool *ret)
{
    struct pg_extent *extent;
    PG_TRY(pg_debug_extent_at(reader->binary->debug, pc, &extent));
    *ret = extent && extent->range.start == pc;
    if (!extent && reader->symbols_are_functions) {
        struct pg_symbol_run run = pg_symbols_within(&reader->binary->symbols, pc, pc + 1);
        PG_EACH (symbol, &run)
            *ret |= symbol->is_function && symbol->size;
    }
    return NULL;
}

static struct pg_error *judge_leaf(const struct pg_stack_reader *reader, uint32_t pc, bool *unsafe)
{
    const struct pg_code *code = &reader->binary->code;
    *unsafe = false;
    if (!pg_code_flow(code, pc))
        return NULL;
    *unsafe = pg_code_flow(code, pc) == PG_FLOW_RETURN || pg_code_flow(code, pg_code_next(code, pc)) == PG_FLOW_RETURN;
    if (!*unsafe)
        PG_TRY(starts_function(reader, pc, unsafe));
    return *unsafe ? NULL : starts_function(reader, pg_code_previous(code, pc), unsafe);
}

struct pg_error *pg_stack_leaf_is_unsafe(struct pg_stack_reader *reader, uint32_t pc, bool *ret)
{
    uint32_t verdict = pg_table_get(&reader->leaf_verdicts, pc, 0);
    *ret = verdict == UNSAFE;
    if (!verdict) {
        PG_TRY(judge_leaf(reader, pc, ret));
        pg_table_put(&reader->leaf_verdicts, pc, 0, *ret ? UNSAFE : SAFE);
    }
    return NULL;
}

/* Replaces return addresses with their calls, and each run of foreign frames with one. */
static void find_calls(const struct pg_code *code, pg_u32s *frames, bool unsure)
{
    size_t kept = 1;
    for (size_t i = 1; i < frames->count; i++) {
        bool internal = pg_code_flow(code, frames->items[i]);
        uint32_t call = internal ? pg_code_call_before(code, frames->items[i]) : PG_EXTERNAL;
        if (internal && call == PG_EXTERNAL && !unsure)
            break;
        if (call != PG_EXTERNAL || frames->items[kept - 1] != PG_EXTERNAL)
            frames->items[kept++] = call;
    }
    frames->count = kept - (kept > 1 && frames->items[kept - 1] == PG_EXTERNAL);
}

uint32_t pg_stack_callers(struct pg_stack_reader *reader, pg_u32s *frames, bool unsure, struct pg_trie *stacks)
{
    /* Of the leaf, it only matters whether it is foreign. */
    frames->items[0] = pg_code_flow(&reader->binary->code, frames->items[0]) ? 0 : PG_EXTERNAL;
    struct pg_str bytes = {(const char *)frames->items, frames->count * sizeof *frames->items};
    uint64_t hash = pg_str_hash(bytes);
    uint32_t place = pg_table_get(&reader->known, hash, unsure);
    const uint32_t *stored = place ? reader->store.items + place - 1 : NULL;
    if (stored && stored[1] == frames->count && memcmp(stored + 2, bytes.data, bytes.size) == 0)
        return stored[0];

    size_t start = reader->store.count;
    pg_vec_push(&reader->store, 0);
    pg_vec_push(&reader->store, (uint32_t)frames->count);
    pg_vec_append(&reader->store, frames->items, frames->count);
    find_calls(&reader->binary->code, frames, unsure);
    uint32_t id = 0;
    for (size_t i = frames->count; --i;)
        id = pg_trie_child(stacks, id, frames->items[i]);
    reader->store.items[start] = id;
    if (start < UINT32_MAX)
        pg_table_put(&reader->known, hash, unsure, (uint32_t)start + 1);
    return id;
}

void pg_stack_reader_deinit(struct pg_stack_reader *reader)
{
    pg_table_deinit(&reader->leaf_verdicts);
    pg_table_deinit(&reader->known);
    free(reader->store.items);
    *reader = (struct pg_stack_reader){0};
}
