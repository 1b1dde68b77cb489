/* Turning a profile, or the counters of a binary, into the bytes of a file.
 *
 * Each format has an entry in the table in writer.c, from which the conversion learns all that it needs. The steps for
 * adding one are in ARCHITECTURE.md. */
#pragma once

#include "base/buffer.h"
#include "base/warnings.h"
#include "counters/text.h"
#include "profile/outline.h"
#include "writer/options.h"
#include "writer/propeller/block_counts.h"

/* What a format that takes a profile is made from. */
struct pg_outlined_profile {
    struct pg_profile *profile;
    const struct pg_outline *outline; /* its functions and names in the order of a file */
    const struct pg_write_options *options;
};

/* What a format that takes counters is made from. */
struct pg_counted_binary {
    const struct pg_binary *binary;
    struct pg_counters
        *counters; /* summed; unless for a layout, with the contexts that pg_prepare_counters gives them */
    const struct pg_counters_text_options *addresses;
    unsigned threads;

    /* A layout fills these. */
    struct pg_ledger *ranges;
    struct pg_counted_blocks *blocks; /* zeroed; for Propeller, whose files are written once all binaries are counted */
    pg_warnings *warnings;
};

struct pg_output_format {
    const char *name;      /* NULL if it is not chosen by name */
    const char *extension; /* of a file that is named after its binary; NULL for "prof" */

    /* Exactly one of these is set. Both append to `out`. */
    struct pg_error *(*encode_profile)(const struct pg_outlined_profile *in, pg_buffer *out);
    struct pg_error *(*encode_counters)(const struct pg_counted_binary *counted, pg_buffer *out);

    bool holds_hashes, holds_symbol_list, holds_vtables;
    bool for_gcc;   /* its profile is flat, by lines, and has GCC's names and discriminators */
    bool is_layout; /* it is for a tool that arranges code, and needs neither contexts nor debug information */
};

const struct pg_output_format *pg_output_format(enum pg_format format);

/* Finds a format by its name. The error lists the names. */
struct pg_error *pg_format_parse(const char *name, enum pg_format *ret);

/* Lets a long job fail at its start. */
struct pg_error *pg_write_options_check(const struct pg_write_options *options);

/* Fails for an output that is too large for pg_input_load. */
struct pg_error *pg_check_loadable_size(uint64_t size);

/* Appends to out. Fails if the format cannot hold the profile, or the reader would not take it back. Changes no count.
 */
struct pg_error *pg_profile_encode(struct pg_profile *profile, const struct pg_write_options *options, pg_buffer *out);

/* The same into a file, through pg_output_write. */
struct pg_error *pg_profile_write(struct pg_profile *profile, const struct pg_write_options *options, const char *path);
