/* The options of a conversion, for the main command and for any other that converts.
 *
 *     AUTO_SETTINGS struct settings settings = settings_defaults();
 *     PG_AUTO_FREE option_list options = {0};
 *     pg_vec_append(&options, own_options, PG_LENGTH(own_options));
 *     settings_offer_options(&settings, &options);
 *     PG_TRY(parse_options(&line, argv, &command, options.items, options.count));
 *     ... add to settings.binaries and settings.recordings, and set settings.request.output ...
 *     PG_TRY(settings_complete(&settings));
 *     PG_TRY(run_conversion(&settings));
 */
#pragma once

#include "../options.h"
#include "convert/conversion.h"
#include "convert/files.h"

typedef PG_VEC(struct option) option_list;

struct settings {
    struct pg_request request;

    /* settings_complete puts these into the request. */
    pg_words binaries, recordings, counter_files, accesses, pid_texts;
    pg_words stores, distinct_binaries;
    const char *since, *store_part;
    bool has_half_life;
    pg_u64s pids;
    const char *format; /* NULL if none was given */
    uint64_t threads;

    /* These concern only the command. */
    const char *stats;
    bool quiet, strict;
    bool show_density, show_mappings, show_details;
    pg_words listed_functions;
    struct pg_listing_options listing;
    bool any_given, ignored;
};

struct settings settings_defaults(void);
void settings_deinit(struct settings *settings);
#define AUTO_SETTINGS __attribute__((cleanup(settings_deinit)))

/* Appends the options that choose the binaries and say how profiles are made and written. Where the list has one of the
 * same name already, that one wins. The settings may not move afterwards. */
void settings_offer_options(struct settings *settings, option_list *options);

/* After parsing: whether the command line had any of those. */
bool settings_any_given(const struct settings *settings);

/* Appends those that only the main command has: its inputs, --output and the listings. */
void settings_offer_main_options(struct settings *settings, option_list *options);

/* Moves the parsed values into the request. */
struct pg_error *settings_complete(struct settings *settings);
