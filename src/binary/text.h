/* Code addresses as 32-bit distances, called pcs, from the start of the binary's first executable page. */
#pragma once

#include "base/vec.h"

/* Stands for every address that is not one of the binary's instructions. */
#define PG_EXTERNAL UINT32_MAX

/* Leaves room for other special values above every pc. */
#define PG_MAX_TEXT_SIZE (UINT32_MAX - 0xffff)

struct pg_text {
    uint64_t base;
    uint32_t size;
};

static inline uint32_t pg_text_pc(struct pg_text text, uint64_t address)
{
    return address - text.base < text.size ? (uint32_t)(address - text.base) : PG_EXTERNAL;
}

/* The code from `start` up to but not including `end`. */
struct pg_range {
    uint32_t start, end;
};

typedef PG_VEC(struct pg_range) pg_ranges;

static inline bool pg_range_equal(struct pg_range a, struct pg_range b)
{
    return a.start == b.start && a.end == b.end;
}

/* For an address from the debug information. There, linkers resolve references to dropped code to 0 or 1. */
static inline uint32_t pg_text_debug_pc(struct pg_text text, uint64_t address)
{
    return address > 1 ? pg_text_pc(text, address) : PG_EXTERNAL;
}

/* For two such addresses. The range is empty unless it starts in the text, and it ends with the text at the latest. */
static inline struct pg_range pg_text_debug_range(struct pg_text text, uint64_t start, uint64_t end)
{
    uint32_t pc = pg_text_debug_pc(text, start);
    if (pc == PG_EXTERNAL || start >= end)
        return (struct pg_range){0, 0};
    return (struct pg_range){pc, (uint32_t)PG_MIN(end - text.base, text.size)};
}
