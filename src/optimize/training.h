/* From a build for sampling to a profile: records the workload, and converts the binaries that the build made. */
#pragma once

#include "optimize/project.h"
#include "optimize/recipe.h"

/* The remedy, for a message, if a workload such as 'make check' builds the programs that it runs. */
#define PG_ADVICE_TO_BUILD_TESTS                                                                                       \
    "let the build make it; with automake, 'make check TESTS=' builds the tests and runs none"

/* The caller sets the first group, and leaves the rest zero. */
struct pg_training {
    enum pg_recipe_kind kind;
    const char *recording, *profile; /* the files to write */

    pg_words binaries; /* the real paths of those that the build made and the workload ran; the most sampled first */
    struct pg_producer producer; /* of most of the sampled code */
    uint64_t samples;            /* in those binaries */
    struct pg_arena arena;
};

/* Records this many runs of the workload, or the server while they run. */
struct pg_error *pg_training_record(const struct pg_workshop *workshop, const struct pg_training *training,
                                    uint64_t runs);

/* Fills in the second group, and writes the profile. */
struct pg_error *pg_training_convert(const struct pg_workshop *workshop, const struct pg_build *build,
                                     struct pg_training *training);

/* Shows and runs a command of profgen that converts, and passes on its warnings. The words end in NULL. */
struct pg_error *pg_run_conversion(const struct pg_workshop *workshop, const char *const *words);

void pg_training_deinit(struct pg_training *training);
