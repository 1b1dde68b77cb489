/* What pg_build_with_profile is asked to do. */
#pragma once

#include "base/warnings.h"

/* A profile of which less applies is probably that of another program. */
#define PG_DEFAULT_LEAST_FIT 0.5

struct pg_reuse_request {
    const char *profile;
    const char *const *argv;     /* ends in NULL */
    pg_words excluded;           /* absolute paths, besides those of the recipe */
    double least_fit;            /* a smaller share of the profile is an error */
    const char *debug_directory; /* unless this is NULL, it gets a debug file for each binary */
    bool skips_post_link;
    unsigned threads;
    void (*note)(const char *text); /* reports progress */
};
