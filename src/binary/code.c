#include "binary/code.h"

PG_DEFINE_SORT_BY(sort_ranges, struct pg_symbol_range, a->start < b->start)

static void add_range(struct pg_code *code, struct pg_symbol_range section, uint32_t start, uint32_t end)
{
    if (start < end)
        pg_vec_push(&code->ranges,
                    (struct pg_symbol_range){start, end, pg_str_from(section.bytes, start - section.start)});
}

/* As in llvm-profgen, what precedes a section's first symbol is not code, unless the symbols were stripped. */
static void add_section(struct pg_code *code, struct pg_symbol_range section, const struct pg_symbols *symbols)
{
    struct pg_symbol_slice inside = pg_symbols_within(symbols, section.start, section.end);
    uint32_t start = symbols->complete ? section.end : section.start;
    pg_vec_reserve(&code->ranges, code->ranges.count + inside.count);
    PG_EACH (symbol, &inside) {
        add_range(code, section, start, symbol->pc);
        start = symbol->pc;
    }
    add_range(code, section, start, section.end);
}

void pg_code_init(struct pg_code *code, const struct pg_elf *elf, const struct pg_symbols *symbols, struct pg_text text)
{
    *code = (struct pg_code){.arch = elf->arch,
                             .data = &symbols->data,
                             .size = text.size,
                             .marks = pg_sparse_alloc(text.size),
                             .removed_callee = PG_EXTERNAL};
    PG_AUTO_FREE PG_VEC(struct pg_symbol_range) sections = {0};
    PG_EACH (section, &elf->sections) {
        uint32_t pc = pg_text_pc(text, section->address);
        bool stubs = pg_str_is(section->name, ".plt") || (!symbols->complete && pg_str_starts(section->name, ".plt"));
        if (pg_section_is_code(section) && !stubs && pc != PG_EXTERNAL && section->bytes.size <= text.size - pc)
            pg_vec_push(&sections, (struct pg_symbol_range){pc, pc + (uint32_t)section->bytes.size, section->bytes});
    }
    sort_ranges(sections.items, sections.count);
    PG_EACH (section, &sections)
        if (!code->ranges.count || pg_vec_last(&code->ranges).end <= section->start)
            add_section(code, *section, symbols);
}

void pg_code_deinit(struct pg_code *code)
{
    free(code->ranges.items);
    free(code->thunks.items);
    pg_table_deinit(&code->removed_call_ends);
    pg_sparse_free((void *)code->marks, code->size);
}

size_t pg_code_range_index(const struct pg_code *code, uint32_t pc)
{
    size_t at;
    PG_PARTITION(at, code->ranges.count, code->ranges.items[at].end <= pc);
    return at;
}

/* The marks go through a buffer, which saves a loop of unpredictable length for each instruction. */
static void decode_between(const struct pg_code *code, const struct pg_symbol_range *range, uint32_t pc, uint32_t end)
{
    enum { BLOCK = 256 };
    while (pc < end) {
        uint8_t block[BLOCK + PG_MAX_INSTRUCTION_SIZE];
        memset(block, PG_MARK_INSIDE, sizeof block);
        uint32_t size = 0;
        while (size < PG_MIN(end - pc, BLOCK)) {
            struct pg_instruction found = code->arch->decode(pg_str_from(range->bytes, pc + size - range->start));
            block[size] = found.flow ? (uint8_t)(found.flow << PG_MARK_FLOW_SHIFT | found.size) : PG_MARK_INSIDE;
            size += found.size;
        }
        size = PG_MIN(size, end - pc);
        _Atomic(uint8_t) *marks = code->marks + pc;
        for (uint32_t i = 0; i < size; i++)
            atomic_store_explicit(&marks[i], block[i], memory_order_relaxed);
        pc += size;
    }
}

/* Threads that race here store the same values. Data among the code is marked like bytes that are no instruction. */
static void decode_range(const struct pg_code *code, const struct pg_symbol_range *range)
{
    const struct pg_range *data = code->data->items;
    uint32_t pc = range->start;
    size_t at;
    PG_PARTITION(at, code->data->count, data[at].end <= pc);
    for (; at < code->data->count && data[at].start < range->end; at++) {
        decode_between(code, range, pc, data[at].start);
        for (pc = PG_MAX(pc, data[at].start); pc < PG_MIN(data[at].end, range->end); pc++)
            atomic_store_explicit(&code->marks[pc], PG_MARK_INSIDE, memory_order_relaxed);
    }
    decode_between(code, range, pc, range->end);
}

uint8_t pg_code_decode_at(const struct pg_code *code, uint32_t pc)
{
    size_t at = pg_code_range_index(code, pc);
    if (at < code->ranges.count && code->ranges.items[at].start <= pc)
        decode_range(code, &code->ranges.items[at]);
    else
        atomic_store_explicit(&code->marks[pc], PG_MARK_OUTSIDE, memory_order_relaxed);
    return atomic_load_explicit(&code->marks[pc], memory_order_relaxed);
}

uint32_t pg_code_search_on(const struct pg_code *code, uint32_t pc)
{
    for (uint8_t mark; !((mark = pg_code_mark(code, pc)) >> PG_MARK_FLOW_SHIFT);) {
        if (mark == PG_MARK_INSIDE) {
            pc++;
            continue;
        }
        size_t at = pg_code_range_index(code, pc);
        if (at == code->ranges.count)
            return PG_EXTERNAL;
        pc = code->ranges.items[at].start;
    }
    return pc;
}

uint32_t pg_code_next(const struct pg_code *code, uint32_t pc)
{
    return pg_code_search(code, pc + pg_code_size(code, pc));
}

uint32_t pg_code_previous(const struct pg_code *code, uint32_t pc)
{
    while (pc--) {
        uint8_t mark = pg_code_mark(code, pc);
        if (mark >> PG_MARK_FLOW_SHIFT)
            return pc;
        if (mark == PG_MARK_OUTSIDE) {
            size_t at = pg_code_range_index(code, pc);
            pc = at ? code->ranges.items[at - 1].end : 0;
        }
    }
    return PG_EXTERNAL;
}

uint32_t pg_code_call_before(const struct pg_code *code, uint32_t pc)
{
    uint32_t previous = pg_code_previous(code, pc);
    return pg_code_flow(code, previous) == PG_FLOW_CALL ? previous : PG_EXTERNAL;
}

bool pg_code_returns_to(const struct pg_code *code, uint32_t pc)
{
    uint32_t call = pg_code_flow(code, pc) ? pg_code_call_before(code, pc) : PG_EXTERNAL;
    return call != PG_EXTERNAL && call + pg_code_size(code, call) == pc &&
           code->ranges.items[pg_code_range_index(code, pc)].start != pc;
}

bool pg_code_is_removed_call(const struct pg_code *code, uint32_t pc)
{
    return pg_code_flow(code, pc) == PG_FLOW_CALL &&
           ((code->removed_callee != PG_EXTERNAL && pg_code_call_target(code, pc) == code->removed_callee) ||
            pg_table_get(&code->removed_call_ends, pc + pg_code_size(code, pc), 0));
}

bool pg_code_falls_through(const struct pg_code *code, uint32_t first, uint32_t last)
{
    /* llvm-profgen lets a range run over an indirect jump. */
    for (uint32_t pc = first; pc < last;) {
        uint8_t mark = pg_code_mark(code, pc), flow = mark >> PG_MARK_FLOW_SHIFT;
        if (flow >= PG_FLOW_JUMP && !pg_code_is_removed_call(code, pc))
            return false;
        pc = flow ? pc + (mark & (unsigned)PG_MAX_INSTRUCTION_SIZE) : pg_code_search(code, pc);
    }
    return first <= last;
}

static struct pg_str bytes_of(const struct pg_code *code, uint32_t pc)
{
    const struct pg_symbol_range *range = &code->ranges.items[pg_code_range_index(code, pc)];
    return (struct pg_str){range->bytes.data + (pc - range->start), pg_code_size(code, pc)};
}

bool pg_code_is_padding(const struct pg_code *code, uint32_t pc)
{
    return code->arch->is_padding(bytes_of(code, pc));
}

/* False if the instruction at pc is no direct jump or call. The target may lie outside the text. */
static bool find_target(const struct pg_code *code, uint32_t pc, int64_t *ret)
{
    if (!code->arch->branch_distance(bytes_of(code, pc), pg_code_flow(code, pc), ret))
        return false;
    *ret += pc;
    return true;
}

uint32_t pg_code_jump_target(const struct pg_code *code, uint32_t pc)
{
    int64_t target;
    return find_target(code, pc, &target) && target >= 0 && target < code->size ? (uint32_t)target : PG_EXTERNAL;
}

uint32_t pg_code_call_target(const struct pg_code *code, uint32_t pc)
{
    int64_t target;
    return find_target(code, pc, &target) ? (uint32_t)target : PG_EXTERNAL;
}

uint32_t pg_code_direct_target(const struct pg_code *code, uint32_t pc)
{
    enum pg_flow flow = pg_code_flow(code, pc);
    if (flow == PG_FLOW_CALL)
        return pg_code_call_target(code, pc);
    return flow == PG_FLOW_JUMP || flow == PG_FLOW_CONDITIONAL ? pg_code_jump_target(code, pc) : PG_EXTERNAL;
}
