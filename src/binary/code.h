/* Where a binary's instructions start, and what each does to the flow of control.
 *
 * Any thread may query this. The code from one symbol to the next is decoded on first use, and the result is kept in
 * one byte for each pc, so that each of the unwinder's lookups costs one load. */
#pragma once

#include <stdatomic.h>

#include "base/table.h"
#include "binary/elf/symbols.h"

/* The mark of a pc at which an instruction starts is its flow, shifted, plus its size. Every other pc has one of these
 * marks. */
enum {
    PG_MARK_UNKNOWN = 0, /* not decoded yet; pg_code_mark never gives this */
    PG_MARK_INSIDE = 1,  /* in the middle of an instruction, or in bytes that are none */
    PG_MARK_OUTSIDE = 2, /* in none of the ranges, as the PLT is */
    PG_MARK_FLOW_SHIFT = 4,
};

/* The code from a symbol up to the next one or to the end of its section. */
struct pg_symbol_range {
    uint32_t start, end;
    struct pg_str bytes; /* from start to the end of the section */
};

/* A linker's thunk; see thunks.h. */
struct pg_thunk {
    uint32_t start, end;
    uint32_t target; /* may be PG_EXTERNAL */
};

struct pg_code {
    const struct pg_arch *arch;
    uint32_t size;
    PG_VEC(struct pg_symbol_range) ranges; /* rising */
    const pg_ranges *data;                 /* data among the code; borrowed from the symbols */
    _Atomic(uint8_t) *marks;
    PG_VEC(struct pg_thunk) thunks; /* rising */

    /* The calls that the kernel turns into NOPs; see pg_ftrace_find_calls. They are the calls of `removed_callee`,
     * unless that is PG_EXTERNAL, and those that end at a pc of `removed_call_ends`. */
    uint32_t removed_callee;
    struct pg_table removed_call_ends;
};

/* The file and the symbols must outlive `code`. */
void pg_code_init(struct pg_code *code, const struct pg_elf *elf, const struct pg_symbols *symbols,
                  struct pg_text text);
void pg_code_deinit(struct pg_code *code);

/* The slow part of pg_code_mark. */
uint8_t pg_code_decode_at(const struct pg_code *code, uint32_t pc);

static inline uint8_t pg_code_mark(const struct pg_code *code, uint32_t pc)
{
    if (pc >= code->size)
        return PG_MARK_OUTSIDE;
    uint8_t mark = atomic_load_explicit(&code->marks[pc], memory_order_relaxed);
    return __builtin_expect(mark != PG_MARK_UNKNOWN, 1) ? mark : pg_code_decode_at(code, pc);
}

/* Starts to fetch the memory that a later lookup of pc will need. */
static inline void pg_code_prefetch(const struct pg_code *code, uint32_t pc)
{
    __builtin_prefetch((const void *)(code->marks + (pc < code->size ? pc : 0)));
}

/* PG_FLOW_INVALID where no instruction starts, which includes the PLT. */
static inline enum pg_flow pg_code_flow(const struct pg_code *code, uint32_t pc)
{
    return (enum pg_flow)(pg_code_mark(code, pc) >> PG_MARK_FLOW_SHIFT);
}

/* 0 where no instruction starts. */
static inline uint32_t pg_code_size(const struct pg_code *code, uint32_t pc)
{
    uint8_t mark = pg_code_mark(code, pc);
    return mark >> PG_MARK_FLOW_SHIFT ? mark & (unsigned)PG_MAX_INSTRUCTION_SIZE : 0;
}

/* The index of the first of the ranges that ends after pc. For an instruction, that is the one which holds it. */
size_t pg_code_range_index(const struct pg_code *code, uint32_t pc);

/* Whether the instruction at pc is of a kind that fills gaps. */
bool pg_code_is_padding(const struct pg_code *code, uint32_t pc);

/* The slow part of pg_code_search. */
uint32_t pg_code_search_on(const struct pg_code *code, uint32_t pc);

/* The first instruction at or after pc, or PG_EXTERNAL. */
static inline uint32_t pg_code_search(const struct pg_code *code, uint32_t pc)
{
    return pg_code_flow(code, pc) ? pc : pg_code_search_on(code, pc);
}

/* The instruction after the one at pc, or PG_EXTERNAL. */
uint32_t pg_code_next(const struct pg_code *code, uint32_t pc);

/* The last instruction that starts before pc, or PG_EXTERNAL. */
uint32_t pg_code_previous(const struct pg_code *code, uint32_t pc);

/* The call that returns to pc, or PG_EXTERNAL. */
uint32_t pg_code_call_before(const struct pg_code *code, uint32_t pc);

/* Whether a call ends right at pc, in the same function. After one that never returns, the next function may begin. */
bool pg_code_returns_to(const struct pg_code *code, uint32_t pc);

/* Whether the instruction is one of the calls that the kernel turns into NOPs. */
bool pg_code_is_removed_call(const struct pg_code *code, uint32_t pc);

/* Whether execution could run from one instruction to another without a taken branch. */
bool pg_code_falls_through(const struct pg_code *code, uint32_t first, uint32_t last);

/* Where the direct jump at pc goes if it is taken, or PG_EXTERNAL. */
uint32_t pg_code_jump_target(const struct pg_code *code, uint32_t pc);

/* Where the call at pc goes, or PG_EXTERNAL if it is indirect. The result may lie beyond the text. */
uint32_t pg_code_call_target(const struct pg_code *code, uint32_t pc);

/* Where the instruction at pc leads if it is a direct jump or call, and otherwise PG_EXTERNAL. */
uint32_t pg_code_direct_target(const struct pg_code *code, uint32_t pc);
