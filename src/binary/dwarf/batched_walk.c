#include "binary/dwarf/batched_walk.h"

/* From an inlined call to its abstract function, and from that to the declaration. */
enum { USUAL_LINKS = 2 };

static void prefetch_at(struct pg_str section, uint64_t offset)
{
    if (offset < section.size)
        __builtin_prefetch(section.data + offset);
}

/* Fetches what the entry refers to in the ways that GCC uses. Returns the offset of an entry in the same unit that may
 * have more of its identity, or 0. */
static uint64_t prefetch_identity(const struct pg_dwarf_unit *unit, const struct pg_entry *entry)
{
    const struct pg_dwarf_sections *sections = &unit->file->sections;
    enum pg_attribute name = pg_entry_has(entry, PG_AT_LINKAGE_NAME) ? PG_AT_LINKAGE_NAME : PG_AT_NAME;
    if (pg_entry_has(entry, name) && entry->forms[name] == DW_FORM_strp) {
        prefetch_at(sections->str, entry->values[name]);
        prefetch_at(sections->str, entry->values[name] + 64);
    }
    enum pg_attribute link = pg_entry_link(entry);
    if (!pg_entry_has(entry, link) || entry->forms[link] != DW_FORM_ref4 ||
        entry->values[link] >= unit->end - unit->offset)
        return 0;
    prefetch_at(sections->info, unit->offset + entry->values[link]);
    prefetch_at(sections->info, unit->offset + entry->values[link] + 24);
    return unit->offset + entry->values[link];
}

static void read_batch(struct pg_batched_walk *batched)
{
    struct pg_walk *walk = &batched->walk;
    const struct pg_dwarf_unit *unit = walk->unit;
    uint64_t links[PG_WALK_BATCH];
    size_t link_count = 0;
    batched->next = batched->count = 0;
    for (struct pg_walked_entry *walked = batched->batch;
         batched->count < PG_WALK_BATCH && pg_walk_next(walk, &walked->entry); walked++, batched->count++) {
        walked->depth = walk->depth;
        walked->shallowest = walk->shallowest;
        if (pg_entry_has(&walked->entry, PG_AT_RANGES) && walked->entry.forms[PG_AT_RANGES] == DW_FORM_sec_offset)
            prefetch_at(unit->format.version < 5 ? unit->file->sections.ranges : unit->file->sections.rnglists,
                        walked->entry.values[PG_AT_RANGES]);
        if (!pg_identity_is_cached(batched->cache, unit, &walked->entry) &&
            (links[link_count] = prefetch_identity(unit, &walked->entry)))
            link_count++;
    }

    /* One miss has no other to overlap with. */
    for (int round = 0; round < USUAL_LINKS && link_count > 1; round++) {
        size_t kept = 0;
        for (size_t i = 0; i < link_count; i++) {
            struct pg_entry linked;
            if (pg_entry_read(pg_dwarf_unit_abbrevs(unit), unit->format, pg_dwarf_unit_cursor(unit, links[i]),
                              &linked) &&
                (links[kept] = prefetch_identity(unit, &linked)))
                kept++;
        }
        link_count = kept;
    }
}

const struct pg_walked_entry *pg_batched_walk_next(struct pg_batched_walk *batched)
{
    if (batched->next == batched->count && !batched->walk.done)
        read_batch(batched);
    return batched->next < batched->count ? &batched->batch[batched->next++] : NULL;
}
