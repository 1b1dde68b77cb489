/* Deciding whether a mapping is of a given binary, and where it puts that binary. */
#pragma once

#include "binary/binary.h"
#include "perf/recording.h"

/* From the weakest to the strongest. The doubtful ones hold only if the samples fit the binary's code. */
enum pg_match {
    PG_MATCH_NONE,
    PG_MATCH_OTHER_BUILD,    /* the name agrees, but the build id does not */
    PG_MATCH_DOUBTFUL_SHAPE, /* nothing agrees but the size and place of the code */
    PG_MATCH_DOUBTFUL_NAME,  /* the file now at the mapping's path is another build */
    PG_MATCH_NAME,
    PG_MATCH_PATH,
    PG_MATCH_BUILD_ID,
};

/* With `is_kernel`, a binary of fixed addresses is taken for the kernel even if they are not a kernel's. */
enum pg_match pg_mapping_match(const struct pg_mapping *mapping, const struct pg_binary *binary, bool is_kernel);

/* Sets the bias, or the size to 0 if the mapping holds none of the binary's code. */
void pg_mapping_place(const struct pg_mapping *mapping, const struct pg_binary *binary, struct pg_image *image);
