/* What profgen show prints, and its two printers. */
#pragma once

#include "profile/ranking.h"
#include "profile/summary.h"
#include "reader/reader.h"

struct profile_view {
    const char *path;
    struct pg_profile profile;
    struct pg_profile_file file;
    struct pg_outline outline;
    struct pg_summary summary;
    struct pg_ranking functions, contexts;
    size_t function_count, context_count; /* before the rankings were cut */
    pg_keyeds selected;                   /* the values are the entries whose lines to print */
    bool demangle, cutoffs, sections_only, symbols;
};

void print_text(struct profile_view *view, pg_buffer *out);
void print_json(struct profile_view *view, pg_buffer *out);
