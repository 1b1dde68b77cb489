/* A binary's disassembly, with the source places and probes that a profile would use. */
#pragma once

#include "profgen/options.h"

struct pg_listing_options {
    bool places, probes;          /* what is shown with each instruction */
    bool canonical_names;         /* without the suffixes that the compiler ignores */
    const char *const *functions; /* if there are any, only these are shown; each may be a list with commas */
    size_t function_count;
};

/* Appends the listing. It fails if none of the functions exists, or if what it must read is damaged. */
struct pg_error *pg_list_code(struct pg_binary *binary, const struct pg_generate_options *options,
                              const struct pg_listing_options *listing, pg_buffer *out);

/* Appends nothing for a binary without probes. */
struct pg_error *pg_list_probe_descriptors(const struct pg_binary *binary, pg_buffer *out);
