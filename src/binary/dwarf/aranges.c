#include "binary/dwarf/aranges.h"

enum { ARANGES_VERSION = 2 };

/* Gives the next unit's contribution to a section, and moves `section` past it. */
static struct pg_cursor next_contribution(struct pg_cursor *section, uint8_t *ret_offset_size)
{
    struct pg_cursor in = pg_cursor_at((struct pg_str){section->at, pg_cursor_left(section)}, 0);
    *ret_offset_size = pg_dwarf_enter(&in);
    section->at = in.end;
    return in;
}

/* False if the set is damaged. */
static bool read_set(struct pg_aranges *aranges, struct pg_text text, struct pg_cursor *section)
{
    uint8_t offset_size;
    struct pg_cursor in = next_contribution(section, &offset_size);
    uint16_t version = pg_cursor_u16(&in);
    uint64_t unit_offset = pg_cursor_fixed(&in, offset_size);
    uint8_t address_size = pg_cursor_u8(&in), segment_size = pg_cursor_u8(&in);
    if (version != ARANGES_VERSION || (address_size != 8 && address_size != 4) || segment_size)
        return false;

    /* A pair of zeros ends the set, but a linker leaves such pairs for dropped code too, so only the last counts. */
    pg_cursor_skip(&in, -pg_cursor_offset(&in) & (2U * address_size - 1));
    size_t first = aranges->ranges.count;
    bool ended = false;
    while (pg_cursor_left(&in)) {
        uint64_t start = pg_cursor_fixed(&in, address_size), size = pg_cursor_fixed(&in, address_size);
        struct pg_range range = pg_text_debug_range(text, start, start + size);
        ended = !start && !size;
        if (range.start < range.end)
            pg_vec_push(&aranges->ranges, range);
    }
    pg_vec_push(&aranges->sets,
                (struct pg_aranges_set){unit_offset, address_size, first, aranges->ranges.count - first});
    return ended && !in.failed;
}

void pg_aranges_read(struct pg_aranges *aranges, const struct pg_dwarf_sections *sections, struct pg_text text)
{
    for (struct pg_cursor in = pg_cursor_at(sections->aranges, 0); !pg_dwarf_only_padding_left(&in);) {
        if (!read_set(aranges, text, &in)) {
            aranges->sets.count = aranges->ranges.count = 0;
            return;
        }
    }
}

void pg_aranges_deinit(struct pg_aranges *aranges)
{
    free(aranges->sets.items);
    free(aranges->ranges.items);
}

bool pg_aranges_are_complete(const struct pg_aranges *aranges, const struct pg_dwarf_sections *sections)
{
    struct pg_cursor tables = pg_cursor_at(sections->line, 0);
    PG_EACH (set, &aranges->sets) {
        uint8_t offset_size;
        if (next_contribution(&tables, &offset_size).failed || set->unit_offset >= sections->info.size ||
            (set != aranges->sets.items && set->unit_offset <= set[-1].unit_offset))
            return false;
    }
    return aranges->sets.count && pg_dwarf_only_padding_left(&tables);
}
