/* The code that an entry covers. */
#pragma once

#include "binary/dwarf/entry.h"
#include "binary/text.h"

struct pg_range {
    uint32_t start, end; /* the end is not included */
};

typedef PG_VEC(struct pg_range) pg_ranges;

/* Replaces the contents of `ret`. Empty ranges are left out, and so are those of code that the linker dropped. */
struct pg_error *pg_entry_ranges(const struct pg_dwarf_unit *unit, const struct pg_entry *entry, struct pg_text text,
                                 pg_ranges *ret);

/* PG_EXTERNAL also for the addresses 0 and 1, to which linkers resolve references to dropped code. */
static inline uint32_t pg_dwarf_pc(struct pg_text text, uint64_t address)
{
    return address > 1 ? pg_text_pc(text, address) : PG_EXTERNAL;
}
