#include "binary/dwarf/walk.h"

struct pg_walk pg_walk_begin(const struct pg_dwarf_unit *unit, uint64_t offset, enum pg_walk_goal goal)
{
    struct pg_walk walk = {.unit = unit,
                           .in = pg_dwarf_unit_cursor(unit, offset),
                           .wanted_kinds = PG_ENTRY_FUNCTION,
                           .definition_depth = UINT32_MAX};
    if (goal == PG_WALK_FUNCTIONS_AND_INLINED_CALLS || goal == PG_WALK_INLINED_CALLS_QUICKLY)
        walk.wanted_kinds |= PG_ENTRY_INLINED_CALL;
    if (goal == PG_WALK_FUNCTIONS_QUICKLY)
        walk.jumped_kinds = PG_ENTRY_WITHOUT_CODE | PG_ENTRY_INLINED_CALL | PG_ENTRY_CLASS | PG_ENTRY_DEFINITION;
    if (goal == PG_WALK_INLINED_CALLS_QUICKLY)
        walk.jumped_kinds = PG_ENTRY_WITHOUT_CODE;
    if (goal == PG_WALK_OUTERMOST_FUNCTIONS)
        walk.jumped_kinds = UINT8_MAX;
    return walk;
}

/* Most functions without code have only a few parameters below them. So few bytes hardly hold a class with code. */
enum { MAX_SMALL_DEFINITION = 80 };

enum { CACHE_LINE = 64, PREFETCH_DISTANCE = 2048, PREFETCH_STEP = 1024 };

/* Each jump lands on bytes that the CPU has not foreseen, and waiting for them would take most of the time. This
 * asks for the bytes well ahead of the cursor, from the offset `fetched` on, and returns how far it has got. gcc drops
 * the prefetches from a function that has no other effect, unless it is inlined early. */
__attribute__((always_inline)) static inline size_t prefetch(const struct pg_cursor *in, size_t fetched)
{
    size_t offset = pg_cursor_offset(in);
    if (__builtin_expect(fetched >= offset + PREFETCH_DISTANCE, 1))
        return fetched;
    size_t end = PG_MIN(offset + PREFETCH_DISTANCE + PREFETCH_STEP, (size_t)(in->end - in->start));
    for (size_t at = PG_MAX(fetched, offset); at < end; at += CACHE_LINE)
        __builtin_prefetch(in->start + at);
    return offset + PREFETCH_DISTANCE + PREFETCH_STEP;
}

/* Nearly every code or index has one byte or two, in no pattern that the CPU could predict. */
static inline uint64_t read_short_number(struct pg_cursor *in)
{
    if (__builtin_expect(pg_cursor_left(in) < 2 || (in->at[0] & in->at[1] & 0x80), 0))
        return pg_cursor_uleb(in);
    uint64_t low = (uint8_t)in->at[0], high = (uint8_t)in->at[1], more = low >> 7;
    in->at += 1 + more;
    return (low & 0x7f) | (high << 7 & -more);
}

static inline void skip_attributes(const struct pg_dwarf_unit *unit, const struct pg_abbrevs *abbrevs,
                                   const struct pg_abbrev *abbrev, struct pg_cursor *in)
{
    if (!abbrev->size_varies) {
        pg_cursor_skip(in, abbrev->size);
        return;
    }
    for (uint32_t i = abbrev->first_field, end = i + abbrev->field_count; i < end; i++) {
        struct pg_field field = abbrevs->fields.items[i];
        pg_cursor_skip(in, field.skip);
        if (field.form.size != PG_SIZE_VARIES) {
            pg_cursor_skip(in, (size_t)field.form.size);
        } else if (field.form.number == DW_FORM_exprloc) {
            pg_cursor_skip(in, pg_cursor_uleb(in));
        } else if (field.form.number == DW_FORM_loclistx || field.form.number == DW_FORM_addrx ||
                   field.form.number == DW_FORM_rnglistx) {
            read_short_number(in);
        } else {
            struct pg_cursor copy = *in; /* so that the caller's cursor stays in registers */
            uint8_t number = field.form.number;
            pg_form_read_varying(unit->format, &copy, &number);
            *in = copy;
        }
    }
    pg_cursor_skip(in, abbrev->trailing_size);
}

/* The cursor has just passed a DW_AT_sibling of this size. False if that points backwards or further than `limit`. */
static inline bool jump_to_sibling(const struct pg_dwarf_unit *unit, struct pg_cursor *in, unsigned size, size_t limit)
{
    uint32_t last_bytes; /* the unit's header comes first, so there are always four */
    memcpy(&last_bytes, in->at - sizeof last_bytes, sizeof last_bytes);
    uint64_t distance = unit->offset + (last_bytes >> (32 - 8 * size)) - pg_cursor_offset(in);
    if (distance > PG_MIN(pg_cursor_left(in), limit))
        return false;
    in->at += distance;
    return true;
}

bool pg_walk_next(struct pg_walk *walk, struct pg_entry *ret)
{
    const struct pg_dwarf_unit *unit = walk->unit;
    const struct pg_abbrevs *abbrevs = pg_dwarf_unit_abbrevs(unit);
    struct pg_cursor in = walk->in;
    int64_t depth = walk->next_depth, shallowest = depth, definition_depth = walk->definition_depth;
    size_t fetched = walk->fetched;
    unsigned limited_kinds = walk->jumped_kinds & PG_ENTRY_FUNCTION ? 0 : PG_ENTRY_DEFINITION;
    const struct pg_abbrev *found = NULL;
    for (bool done = walk->done; !done && pg_cursor_left(&in); done = depth <= 0) {
        size_t offset = pg_cursor_offset(&in);
        fetched = prefetch(&in, fetched);
        const struct pg_abbrev *abbrev = pg_abbrevs_find(abbrevs, read_short_number(&in));
        if (!abbrev) {
            pg_cursor_fail(&in);
            break;
        }
        bool in_definition = depth > definition_depth;
        if (!in_definition)
            definition_depth = abbrev->kinds & PG_ENTRY_DEFINITION ? depth : UINT32_MAX;
        if (abbrev->kinds & walk->wanted_kinds) {
            ret->offset = offset;
            found = abbrev;
            break;
        }
        skip_attributes(unit, abbrevs, abbrev, &in);
        unsigned jumped_kinds = walk->jumped_kinds & (in_definition ? ~(unsigned)PG_ENTRY_CLASS : ~0U);
        if (abbrev->sibling_size && abbrev->kinds & jumped_kinds &&
            jump_to_sibling(unit, &in, abbrev->sibling_size,
                            abbrev->kinds & limited_kinds ? MAX_SMALL_DEFINITION : SIZE_MAX)) {
            walk->has_jumped = true;
            continue;
        }
        depth += abbrev->depth_change;
        shallowest = PG_MIN(shallowest, depth);
    }
    walk->in = in;
    walk->fetched = fetched;
    walk->definition_depth = (uint32_t)definition_depth;
    walk->depth = walk->next_depth = (uint32_t)PG_MAX(depth, 0);
    walk->shallowest = (uint32_t)shallowest;
    if (found) {
        pg_entry_read_attributes(abbrevs, found, unit->format, &walk->in, ret);
        bool jumps = !limited_kinds && found->sibling_size && !walk->in.failed &&
                     jump_to_sibling(unit, &walk->in, found->sibling_size, SIZE_MAX);
        walk->has_jumped |= jumps;
        walk->next_depth += found->depth_change > 0 && !jumps;
    }
    walk->done = !found || !walk->next_depth;
    return found && !walk->in.failed;
}

/* Some assemblers leave out the null entry that closes the root, so one level may stay open. */
struct pg_error *pg_walk_check_whole_unit(const struct pg_walk *walk)
{
    if (walk->in.failed)
        return pg_dwarf_unit_damaged(walk->unit, walk->unit->offset);
    if (walk->next_depth > 1 || !pg_dwarf_only_padding_left(&walk->in))
        return pg_dwarf_unit_damaged(walk->unit, pg_cursor_offset(&walk->in));
    return NULL;
}
