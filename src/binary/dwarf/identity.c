#include "binary/dwarf/identity.h"

enum { MAX_LINKS = 16 };

static enum pg_attribute link_of(const struct pg_entry *entry)
{
    return pg_entry_has(entry, PG_AT_ORIGIN) ? PG_AT_ORIGIN : PG_AT_SPECIFICATION;
}

/* Type units are not read, so a link into one counts as none. */
static bool has_link(const struct pg_entry *entry)
{
    return pg_entry_has(entry, link_of(entry)) && entry->forms[link_of(entry)] != DW_FORM_ref_sig8;
}

/* Gives the offset to which an entry links, and returns the file in whose .debug_info that lies, or NULL. */
static struct pg_dwarf *link_target(const struct pg_dwarf_unit *unit, const struct pg_entry *entry, uint64_t *ret)
{
    *ret = entry->values[link_of(entry)];
    switch (entry->forms[link_of(entry)]) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata: *ret += unit->offset; return *ret < unit->end ? unit->file : NULL;
    case DW_FORM_ref_addr: return unit->file;
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8: return unit->file->shared;
    default: return NULL;
    }
}

static bool is_function(const struct pg_entry *entry)
{
    return entry->tag == DW_TAG_subprogram || entry->tag == DW_TAG_inlined_subroutine ||
           entry->tag == DW_TAG_entry_point;
}

/* Reads the entry that this one links to into `ret`, which may be the same, and replaces *unit with its unit. */
static struct pg_error *follow(struct pg_dwarf_unit **unit, const struct pg_entry *entry, struct pg_entry *ret)
{
    uint64_t source = entry->offset, offset;
    struct pg_dwarf *file = link_target(*unit, entry, &offset);
    if (!file)
        return pg_dwarf_unit_damaged(*unit, source);
    struct pg_dwarf_unit *target = *unit;
    if (file != target->file || offset < target->offset || offset >= target->end) {
        PG_TRY(pg_dwarf_unit_at(file, offset, &target));
        if (target)
            PG_TRY(pg_dwarf_unit_load(target));
    }
    if (!target || offset < target->first_entry ||
        !pg_entry_read(pg_dwarf_unit_abbrevs(target), target->format, pg_dwarf_unit_cursor(target, offset), ret) ||
        !is_function(ret))
        return pg_dwarf_unit_damaged(*unit, source);
    *unit = target;
    return NULL;
}

struct pg_error *pg_entry_identity(struct pg_dwarf_unit *unit, const struct pg_entry *entry, struct pg_identity *ret)
{
    *ret = (struct pg_identity){{"", 0}, 0};
    struct pg_entry linked;
    bool has_linkage_name = false, has_line = false;
    for (int links = 0;; links++) {
        if (!has_linkage_name && pg_entry_has(entry, PG_AT_LINKAGE_NAME)) {
            PG_TRY(pg_entry_string(unit, entry, PG_AT_LINKAGE_NAME, &ret->name));
            has_linkage_name = true;
        } else if (!ret->name.size) {
            PG_TRY(pg_entry_string(unit, entry, PG_AT_NAME, &ret->name));
        }
        if (!has_line) {
            ret->line = (uint32_t)pg_entry_number(entry, PG_AT_DECL_LINE);
            has_line = pg_entry_has(entry, PG_AT_DECL_LINE);
        }
        if ((has_linkage_name && has_line) || !has_link(entry))
            return NULL;
        /* Links that run in a circle do no harm once they have given a name. */
        if (links == MAX_LINKS)
            return ret->name.size ? NULL : pg_dwarf_unit_damaged(unit, entry->offset);
        PG_TRY(follow(&unit, entry, &linked));
        entry = &linked;
    }
}

struct pg_error *pg_entry_decl_file(struct pg_dwarf_unit *unit, const struct pg_entry *entry, struct pg_file_ref *ret)
{
    struct pg_entry linked;
    for (int links = 0; links < MAX_LINKS && !pg_entry_has(entry, PG_AT_DECL_FILE) && has_link(entry); links++) {
        PG_TRY(follow(&unit, entry, &linked));
        entry = &linked;
    }
    *ret = (struct pg_file_ref){pg_entry_has(entry, PG_AT_DECL_FILE) ? unit : NULL,
                                pg_entry_number(entry, PG_AT_DECL_FILE)};
    return NULL;
}

struct pg_error *pg_entry_identity_cached(struct pg_identity_cache *cache, struct pg_dwarf_unit *unit,
                                          const struct pg_entry *entry, struct pg_identity *ret)
{
    const uint32_t own_identity = 1U << PG_AT_NAME | 1U << PG_AT_LINKAGE_NAME | 1U << PG_AT_DECL_LINE;
    uint64_t offset = 0;
    const struct pg_dwarf *file = has_link(entry) ? link_target(unit, entry, &offset) : NULL;
    if (!cache || entry->present & own_identity || !file || offset >= file->sections.info.size)
        return pg_entry_identity(unit, entry, ret);
    const char *target = file->sections.info.data + offset;
    struct pg_cached_identity *slot = &cache->slots[offset * 0x9e3779b97f4a7c15 >> (64 - PG_IDENTITY_CACHE_BITS)];
    if (slot->target != target) {
        PG_TRY(pg_entry_identity(unit, entry, ret));
        *slot = (struct pg_cached_identity){target, *ret};
    }
    *ret = slot->identity;
    return NULL;
}
