/* Reviewing a finished profile: an empty one is an error, and one that is thin or lost much gets a warning. */
#pragma once

#include "base/warnings.h"
#include "collect/stability.h"
#include "profgen/generate.h"

struct pg_review_subject {
    const char *binary; /* its path, for messages */
    const struct pg_profile *profile;
    const struct pg_generate_stats *generated;
    unsigned threads;
};

/* What a review found. */
struct pg_review {
    struct pg_profile_kind kind;
    uint64_t functions;
    struct pg_stability stability; /* of the counters that it was built from; zero if there were none */
    double density;                /* see profile/density.h */
    bool unique_names;             /* a name has the suffix that -funique-internal-linkage-names adds */
};

/* Fills a review, all but its stability. The density is measured over the hottest `density_cutoff` millionths of all
 * counts. */
struct pg_error *pg_review_profile(struct pg_review_subject subject, uint64_t density_cutoff, double density_threshold,
                                   struct pg_review *ret, pg_warnings *warnings);

/* Warns if the samples behind the profile of `binary` are too few for it to be stable. */
void pg_review_stability(const struct pg_review *review, const char *binary, pg_warnings *warnings);
