/* A binary's disassembly, with the source places and probes that a profile would use. */
#pragma once

#include "profgen/generate.h"

struct pg_listing_options {
    bool places, probes, canonical_names;
    const char *const *functions; /* if there are any, only these are shown; each may be a list with commas */
    size_t function_count;
};

struct pg_error *pg_list_code(struct pg_binary *binary, const struct pg_generate_options *options,
                              const struct pg_listing_options *listing, pg_buffer *out);

/* Appends nothing for a binary without probes. */
struct pg_error *pg_list_probe_descriptors(const struct pg_binary *binary, pg_buffer *out);
