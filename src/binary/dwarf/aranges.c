#include "binary/dwarf/aranges.h"

enum { ARANGES_VERSION = 2 };

/* Reads one unit's set, and moves `section` past it. False if it is damaged. */
static bool read_set(const struct pg_dwarf *file, struct pg_text text, struct pg_cursor *section, pg_unit_ranges *ret,
                     bool *listed)
{
    struct pg_cursor in = pg_cursor_at((struct pg_str){section->at, pg_cursor_left(section)}, 0);
    uint8_t offset_size = pg_dwarf_enter(&in);
    section->at = in.end;
    uint16_t version = pg_cursor_u16(&in);
    uint64_t offset = pg_cursor_fixed(&in, offset_size);
    size_t address_size = pg_cursor_u8(&in), segment_size = pg_cursor_u8(&in);
    const struct pg_dwarf_unit *unit = pg_dwarf_unit_from(file, offset);
    if (version != ARANGES_VERSION || !unit || unit->offset != offset || address_size != unit->format.address_size ||
        segment_size)
        return false;

    /* A pair of zeros ends the set, but a linker leaves such pairs for dropped code too, so only the last counts. */
    pg_cursor_skip(&in, -pg_cursor_offset(&in) & (2 * address_size - 1));
    uint32_t index = (uint32_t)(unit - file->units.items);
    bool ended = false;
    while (pg_cursor_left(&in)) {
        uint64_t start = pg_cursor_fixed(&in, address_size), size = pg_cursor_fixed(&in, address_size);
        struct pg_range range = pg_text_debug_range(text, start, start + size);
        ended = !start && !size;
        if (range.start < range.end) {
            pg_vec_push(ret, (struct pg_unit_range){range, index});
            listed[index] = true;
        }
    }
    return ended && !in.failed;
}

void pg_aranges_read(const struct pg_dwarf *file, struct pg_text text, pg_unit_ranges *ret, bool *listed)
{
    ret->count = 0;
    for (struct pg_cursor in = pg_cursor_at(file->sections.aranges, 0); !pg_dwarf_only_padding_left(&in);) {
        if (!read_set(file, text, &in, ret, listed)) {
            ret->count = 0;
            memset(listed, 0, file->units.count * sizeof *listed);
            return;
        }
    }
}
