/* .debug_aranges, an index of the code that each unit covers. GCC always writes it, and clang with -gdwarf-aranges. */
#pragma once

#include "binary/dwarf/sections.h"
#include "binary/text.h"

/* What the section says about one unit. */
struct pg_aranges_set {
    uint64_t unit_offset;
    uint8_t address_size;
    size_t first_range, range_count;
};

struct pg_aranges {
    PG_VEC(struct pg_aranges_set) sets;
    pg_ranges ranges; /* those in the text */
};

/* Fills a zeroed index. The units state the same ranges themselves, so a section that is damaged counts as absent. */
void pg_aranges_read(struct pg_aranges *aranges, const struct pg_dwarf_sections *sections, struct pg_text text);
void pg_aranges_deinit(struct pg_aranges *aranges);

/* Whether the sets are in the order of their units, and every unit with code has one. This does not read .debug_info.
 * Each such unit has a line table, so it is enough that there are as many sets as tables. */
bool pg_aranges_are_complete(const struct pg_aranges *aranges, const struct pg_dwarf_sections *sections);
