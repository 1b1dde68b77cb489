/* Which function of the source an entry stands for.
 *
 * The entry of a function's code or of an inlined call often has no name. It links to the function's abstract entry
 * (DW_AT_abstract_origin), and that may link to a declaration in a class (DW_AT_specification). After link-time
 * optimisation or dwz, the links lead into other units and files, which are loaded as they are needed. */
#pragma once

#include "binary/dwarf/unit.h"

struct pg_identity {
    struct pg_str name; /* the linkage name, or else the plain one, or else empty; lives as long as the file */
    uint32_t line;      /* of the declaration, or 0 */
};

/* A source file, by its number in the line table of a unit. Equal members mean the same file. */
struct pg_file_ref {
    const struct pg_dwarf_unit *unit; /* NULL if the debug information names no file */
    uint64_t number;
};

/* These take a function or an inlined call of a loaded unit. */
struct pg_error *pg_entry_identity(struct pg_dwarf_unit *unit, const struct pg_entry *entry, struct pg_identity *ret);
struct pg_error *pg_entry_decl_file(struct pg_dwarf_unit *unit, const struct pg_entry *entry, struct pg_file_ref *ret);

enum { PG_IDENTITY_CACHE_BITS = 12 };

/* Remembers where recent links led, since a unit inlines the same few functions many times. It belongs to one thread,
 * and may serve any units of one binary. A zeroed cache is empty. */
struct pg_identity_cache {
    struct pg_cached_identity {
        const char *target; /* the bytes of the entry that was linked to */
        struct pg_identity identity;
    } slots[1 << PG_IDENTITY_CACHE_BITS];
};

/* Gives the same as pg_entry_identity. The cache may be NULL. */
struct pg_error *pg_entry_identity_cached(struct pg_identity_cache *cache, struct pg_dwarf_unit *unit,
                                          const struct pg_entry *entry, struct pg_identity *ret);

/* Whether that would find the identity in the cache. */
bool pg_identity_is_cached(const struct pg_identity_cache *cache, const struct pg_dwarf_unit *unit,
                           const struct pg_entry *entry);
