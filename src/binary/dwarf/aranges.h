/* .debug_aranges: an index of the code that each unit covers. GCC always writes it, and clang with -gdwarf-aranges. */
#pragma once

#include "binary/dwarf/unit.h"
#include "binary/text.h"

struct pg_unit_range {
    struct pg_range range;
    uint32_t unit; /* an index into the file's units */
};

typedef PG_VEC(struct pg_unit_range) pg_unit_ranges;

/* Replaces the contents of `ret` with the ranges that the section lists, and sets `listed` for each unit that has one.
 * The units state the same ranges themselves, so a section that is damaged counts as absent. */
void pg_aranges_read(const struct pg_dwarf *file, struct pg_text text, pg_unit_ranges *ret, bool *listed);
