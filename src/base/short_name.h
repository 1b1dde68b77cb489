/* Short forms of demangled names. In template-heavy C++, whole names run to thousands of characters and differ only
 * near their ends, so cutting them off would make them all look alike. The function
 *
 *     bool json::lexer<json::value<std::map>, char const*>::scan(int) const
 *
 * is `json::lexer<…>::scan(…) const` when folded, and `json::lexer::scan` when bare. Both forms have three parts. */
#pragma once

#include "base/buffer.h"

enum pg_short_form {
    PG_SHORT_FOLDED, /* without the return type, and with "…" in place of template arguments and parameters */
    PG_SHORT_BARE,   /* without any trace of those, which is how people type a name */
};

/* A zeroed struct is empty. */
struct pg_short_name {
    pg_buffer text;
    pg_u32s starts; /* the offset in `text` of each part: the namespaces, the classes and last the function */
};

/* Replaces the contents of `ret`. Any string is accepted. A string that does not read as a C++ or Rust name, for
 * example because its brackets do not match, stays whole and is a single part. */
void pg_short_name_make(struct pg_short_name *ret, struct pg_str demangled, enum pg_short_form form);

/* The text of one part, without the "::" that follows it. */
struct pg_str pg_short_name_part(const struct pg_short_name *name, size_t index);

void pg_short_name_deinit(struct pg_short_name *name);

#define PG_AUTO_SHORT_NAME __attribute__((cleanup(pg_short_name_deinit)))

/* Demangles a name and appends as much of it as fits in `room` bytes: the whole name, or else the folded one, less as
 * many of its outer parts as necessary. The last two parts always stay, so the result can exceed the room. */
void pg_demangle_to_fit(struct pg_str mangled, size_t room, pg_buffer *out);
