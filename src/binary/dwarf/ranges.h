/* The code that an entry covers. */
#pragma once

#include "binary/dwarf/unit.h"
#include "binary/text.h"

/* Replaces the contents of `ret`. Empty ranges are left out, and so are those of code that the linker dropped. */
struct pg_error *pg_entry_ranges(const struct pg_dwarf_unit *unit, const struct pg_entry *entry, struct pg_text text,
                                 pg_ranges *ret);

/* The same with the empty ranges. GCC writes one where an inlined call has a statement but no instruction. */
struct pg_error *pg_entry_all_ranges(const struct pg_dwarf_unit *unit, const struct pg_entry *entry,
                                     struct pg_text text, pg_ranges *ret);
