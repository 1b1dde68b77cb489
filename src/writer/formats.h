/* The writers of the formats, and the parts that the two binary ones share. */
#pragma once

#include "base/buffer.h"
#include "profile/outline.h"
#include "profile/summary.h"
#include "writer/options.h"

struct pg_error *pg_encode_text(struct pg_outline *outline, pg_buffer *out);
struct pg_error *pg_encode_binary(struct pg_outline *outline, const struct pg_summary *summary, pg_buffer *out);
struct pg_error *pg_encode_gcc(const struct pg_outline *outline, uint64_t version, pg_buffer *out);
void pg_encode_extbinary(struct pg_outline *outline, const struct pg_summary *summary,
                         const struct pg_write_options *options, pg_buffer *out);

/* These fail for a name that a reader would misread: one of digits that would pass for an MD5, and one that the text
 * format cannot hold. */
struct pg_error *pg_check_numeric_names(const struct pg_outline *outline);
struct pg_error *pg_check_text_names(const struct pg_outline *outline);

static inline void pg_encode_location(pg_location location, pg_buffer *out)
{
    pg_buffer_uleb(out, pg_location_line(location));
    pg_buffer_uleb(out, pg_location_discriminator(location));
}

void pg_encode_summary(const struct pg_summary *summary, pg_buffer *out);
void pg_encode_names(const struct pg_outline *outline, pg_buffer *out);

/* `key` is the index of its name or its context. */
void pg_encode_function(struct pg_outline *outline, const struct pg_outline_entry *entry, uint32_t key, pg_buffer *out);

/* Whether a name in use is known only by its MD5. */
static inline bool pg_outline_has_hashes(const struct pg_outline *outline)
{
    return outline->names.count && outline->profile->names.all.items[outline->names.items[0]].hashed;
}
