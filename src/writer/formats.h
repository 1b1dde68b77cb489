/* The encoders of the profile formats, and the parts that they share. */
#pragma once

#include "os/input.h"
#include "profile/outline.h"
#include "profile/summary.h"
#include "writer/options.h"
#include "writer/slices.h"

/* Each appends a whole file to `out`, on up to `threads` threads, or fails if the format cannot hold the profile. One
 * may stop early once `out` is larger than PG_MAX_LOADED_SIZE, which the caller must refuse. */
struct pg_error *pg_encode_text(const struct pg_outline *outline, unsigned threads, pg_buffer *out);
struct pg_error *pg_encode_binary(const struct pg_outline *outline, const struct pg_summary *summary, unsigned threads,
                                  pg_buffer *out);
struct pg_error *pg_encode_extbinary(const struct pg_outline *outline, const struct pg_summary *summary,
                                     const struct pg_write_options *options, pg_buffer *out);
struct pg_error *pg_encode_gcc(const struct pg_outline *outline, uint64_t version, unsigned threads, pg_buffer *out);

/* Fails for a name that the text format cannot hold. */
struct pg_error *pg_check_text_names(const struct pg_outline *outline, unsigned threads);

/* Whether a name in use is known only by its MD5. Such names sort first. */
static inline bool pg_outline_has_hashes(const struct pg_outline *outline)
{
    return outline->names.count && outline->profile->names.all.items[outline->names.items[0]].hashed;
}

/* The slices of the outline's functions. One with its inlinees is much more work than a full context. */
static inline struct pg_slices pg_function_slices(const struct pg_outline *outline, pg_slice_encoder *encode,
                                                  const void *context)
{
    return (struct pg_slices){outline->functions.count, outline->profile->kind.contexts ? 16 : 4, encode, context};
}

/* The entry of the function at this index of the outline's functions. Full contexts come in no order of memory, so it
 * prefetches those that follow. */
static inline const struct pg_outline_entry *pg_function_entry(const struct pg_outline *outline, size_t index)
{
    const struct pg_outline_entry *entries = outline->entries.items;
    const struct pg_keyed *function = &outline->functions.items[index];
    if (index + 4 < outline->functions.count) {
        __builtin_prefetch(&entries[function[4].value]);
        __builtin_prefetch(entries[function[2].value].node);
        __builtin_prefetch(entries[function[1].value].node->lines.items);
    }
    return &entries[function->value];
}

/* The rest is shared by the binary and ext-binary formats. */

static inline void pg_encode_location(pg_location location, pg_buffer *out)
{
    pg_buffer_uleb(out, pg_location_line(location));
    pg_buffer_uleb(out, pg_location_discriminator(location));
}

void pg_encode_summary(const struct pg_summary *summary, pg_buffer *out);

/* Appends the number of the names in use, and each with its NUL. */
void pg_encode_names(const struct pg_outline *outline, unsigned threads, pg_buffer *out);

/* Appends a function with its inlinees. `key` is the index of its name or its context, and `targets` is scratch space.
 */
void pg_encode_function(const struct pg_outline *outline, const struct pg_outline_entry *entry, uint32_t key,
                        pg_call_targets *targets, pg_buffer *out);
