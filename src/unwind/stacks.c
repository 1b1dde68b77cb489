#include "unwind/stacks.h"

#include "binary/leaves.h"

enum { SAFE = 1, UNSAFE = 2 };

struct pg_error *pg_stack_leaf_is_unsafe(struct pg_stack_reader *reader, uint32_t pc, bool *ret)
{
    uint32_t verdict = pg_table_get(&reader->leaf_verdicts, pc, 0);
    *ret = verdict == UNSAFE;
    if (!verdict) {
        PG_TRY(pg_leaf_is_unsafe(reader->binary, pc, reader->symbols_are_functions, ret));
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

struct fingerprint {
    uint64_t wide;
    uint32_t narrow;
};

static uint64_t mix(uint64_t state, uint32_t frame, uint64_t factor)
{
    unsigned __int128 product = (unsigned __int128)(state ^ frame) * factor;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* 96 bits from two independent hashes: among a billion stacks, two agree with a chance of 1 in 10^11. */
static struct fingerprint fingerprint_of(const pg_u32s *frames, bool unsure)
{
    uint64_t first = 0x243f6a8885a308d3 + ((uint64_t)unsure << 32), second = 0x13198a2e03707344;
    PG_EACH (frame, frames) {
        first = mix(first, *frame, 0x9e3779b97f4a7c15);
        second = mix(second, *frame, 0xc2b2ae3d27d4eb4f);
    }
    return (struct fingerprint){first, (uint32_t)second};
}

uint32_t pg_stack_callers(struct pg_stack_reader *reader, pg_u32s *frames, bool unsure, struct pg_trie *stacks)
{
    /* Of the leaf, it only matters whether it is foreign. */
    frames->items[0] = pg_code_flow(&reader->binary->code, frames->items[0]) ? 0 : PG_EXTERNAL;
    struct fingerprint print = fingerprint_of(frames, unsure);
    uint32_t known = pg_table_get(&reader->known, print.wide, print.narrow), id = 0;
    if (known)
        return known - 1;
    find_calls(&reader->binary->code, frames, unsure);
    for (size_t i = frames->count; --i;)
        id = pg_trie_child(stacks, id, frames->items[i]);
    pg_table_put(&reader->known, print.wide, print.narrow, id + 1);
    return id;
}

void pg_stack_reader_deinit(struct pg_stack_reader *reader)
{
    pg_table_deinit(&reader->leaf_verdicts);
    pg_table_deinit(&reader->known);
}
