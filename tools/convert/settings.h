/* The options of a conversion. */
#pragma once

#include "../options.h"
#include "collect/collection.h"
#include "profgen/listing.h"
#include "writer/writer.h"

struct settings {
    struct command_line line;
    texts binaries, recordings, unsymbolized, listed_functions, pid_texts;
    pg_u64s pids;
    const char *sample_profile, *output, *output_dir, *stats;
    bool skip_symbolization, quiet, strict, md5_ignored;
    bool show_density, show_mappings, show_details, show_code;
    double density_threshold;
    uint64_t density_cutoff;
    struct pg_collection_options collection;
    struct pg_generate_options generate;
    struct pg_write_options write;
    struct pg_listing_options listing;
};

/* Fills zeroed settings, and checks that they fit together. */
struct pg_error *settings_read(struct settings *settings, char **words);
void settings_deinit(struct settings *settings);

static inline bool has_many_binaries(const struct settings *settings)
{
    return settings->binaries.count > 1 || settings->collection.all_binaries;
}
