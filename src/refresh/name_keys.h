/* What remains of a function's name when the parts that change between builds are left out. */
#pragma once

#include "base/short_name.h"
#include "refresh/shapes.h"

/* From the closest to the loosest. For `_ZN4json5parseEPKc.__uniq.123`, they are "json::parse(char const*)",
 * "json::parse" and "parse". The first also lacks the hashes of a Rust name. */
enum pg_key_kind { PG_KEY_DEMANGLED, PG_KEY_QUALIFIED, PG_KEY_IDENTIFIER, PG_KEY_KINDS };

/* Each member is the id of a string, or 0. */
struct pg_name_key {
    uint32_t of[PG_KEY_KINDS];

    /* What tells namesakes apart: a unique suffix, the file that GCC's format names, or the crate that instantiated a
     * Rust generic. */
    uint32_t file;
};

/* Equal strings get equal ids, whichever program they come from. A zeroed struct is ready. */
struct pg_key_maker {
    bool has_hashes; /* the old names are MD5s, so every key is the MD5 of the name without its unique suffix */
    struct pg_str_set strings;
    pg_buffer demangled;
    struct pg_short_name bare;
};

struct pg_name_key pg_name_key_make(struct pg_key_maker *maker, const struct pg_shapes *shapes, uint32_t function);

/* The member `file` alone, which needs no demangling. */
uint32_t pg_name_key_file(struct pg_key_maker *maker, const struct pg_shapes *shapes, uint32_t function);

/* The key PG_KEY_IDENTIFIER of a name that is not mangled, or 0 for an empty one. */
uint32_t pg_identifier_key(struct pg_key_maker *maker, struct pg_str demangled);

void pg_key_maker_deinit(struct pg_key_maker *maker);

bool pg_is_rust_name(struct pg_str name);
