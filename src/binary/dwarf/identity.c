#include "binary/dwarf/identity.h"

enum { MAX_LINKS = 16 };

/* Type units are not read, so a link into one counts as none. */
static bool has_link(const struct pg_entry *entry)
{
    return pg_entry_has(entry, pg_entry_link(entry)) && entry->forms[pg_entry_link(entry)] != DW_FORM_ref_sig8;
}

/* Gives the offset to which an entry links, and returns the file in whose .debug_info that lies, or NULL. */
static struct pg_dwarf *link_target(const struct pg_dwarf_unit *unit, const struct pg_entry *entry, uint64_t *ret)
{
    *ret = entry->values[pg_entry_link(entry)];
    switch (entry->forms[pg_entry_link(entry)]) {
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

/* Gives the entry whose identity this one shares, and its slot in a cache. False if it has an identity of its own. */
static inline bool find_slot(const struct pg_dwarf_unit *unit, const struct pg_entry *entry, const char **ret_target,
                             size_t *ret)
{
    const uint32_t own_identity = 1U << PG_AT_NAME | 1U << PG_AT_LINKAGE_NAME | 1U << PG_AT_DECL_LINE;
    uint64_t offset = 0;
    const struct pg_dwarf *file = has_link(entry) ? link_target(unit, entry, &offset) : NULL;
    if (entry->present & own_identity || !file || offset >= file->sections.info.size)
        return false;
    *ret_target = file->sections.info.data + offset;
    *ret = offset * 0x9e3779b97f4a7c15 >> (64 - PG_IDENTITY_CACHE_BITS);
    return true;
}

bool pg_identity_is_cached(const struct pg_identity_cache *cache, const struct pg_dwarf_unit *unit,
                           const struct pg_entry *entry)
{
    const char *target;
    size_t at;
    return cache && find_slot(unit, entry, &target, &at) && cache->slots[at].target == target;
}

struct pg_error *pg_entry_identity_cached(struct pg_identity_cache *cache, struct pg_dwarf_unit *unit,
                                          const struct pg_entry *entry, struct pg_identity *ret)
{
    const char *target;
    size_t at;
    if (!cache || !find_slot(unit, entry, &target, &at))
        return pg_entry_identity(unit, entry, ret);
    struct pg_cached_identity *slot = &cache->slots[at];
    if (slot->target != target) {
        PG_TRY(pg_entry_identity(unit, entry, ret));
        *slot = (struct pg_cached_identity){target, *ret};
    }
    *ret = slot->identity;
    return NULL;
}
