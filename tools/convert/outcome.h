/* Telling what a conversion did, in words and as JSON. */
#pragma once

#include "convert/verdict.h"
#include "settings.h"

/* One binary's output, waiting to be written. */
struct product {
    char *path;
    pg_buffer bytes;
    struct pg_unwind_stats samples;
    struct pg_verdict verdict;
};

struct outcome {
    const struct settings *settings;
    const struct pg_collection *collection;
    PG_VEC(struct product) products;
    pg_warnings warnings;
    double seconds;
};

void outcome_say(const struct outcome *outcome);
struct pg_error *outcome_write_stats(const struct outcome *outcome);
void outcome_deinit(struct outcome *outcome);
