/* The sums of the stores and mixed recordings that a request names, and what each build gave to the conversion. */
#pragma once

#include "convert/request.h"
#include "store/reader.h"

enum pg_build_verdict {
    PG_BUILD_USED,
    PG_BUILD_OF_OTHER_PROGRAM,
    PG_BUILD_OF_SYSTEM, /* a library or program of the distribution's, which was not looked for or not found */
    PG_BUILD_MISSING,   /* its binary or debug information was not found */
    PG_BUILD_UNUSABLE,
};

/* What one stored build gave to a conversion. */
struct pg_build_account {
    const struct pg_build_sum *sum;
    enum pg_build_verdict verdict;
    char *cause;                          /* of a missing or unusable build */
    char *binary;                         /* the file that it was converted with, or NULL */
    size_t product;                       /* the index of the request's binary that the account is for */
    uint64_t functions, shared_functions; /* that were sampled, and of those the ones that the new build has */
    double kept;                          /* the share of its counts that fit the new build */
    double share;                         /* of the counts of the whole profile */
};

/* A zeroed struct is empty. */
struct pg_stored_input {
    struct pg_store_catalog catalog;
    pg_build_sums sums;
    PG_VEC(struct pg_build_account) accounts; /* for each of the request's binaries, the newest build first */
};

/* Lists and adds up the request's stores and recordings. */
struct pg_error *pg_stored_input_read(struct pg_stored_input *input, const struct pg_request *request,
                                      pg_warnings *warnings);

void pg_stored_input_deinit(struct pg_stored_input *input);
