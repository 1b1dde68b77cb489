/* What each part of a profile is worth to the compiler, in the unit of one run of a line.
 *
 * A better order of blocks saves about a tenth of an instruction or of a taken branch for each line that runs. A call
 * that gets inlined saves two taken branches and about ten instructions. So a function that makes many such calls
 * matters far more than its own lines suggest. */
#pragma once

#include "refresh/match.h"

/* Where the code of a function of the build is. */
struct pg_function_home {
    const void *unit; /* NULL if the function has no symbol or no debug information */
    uint32_t size;
};

/* A zeroed struct is empty. */
struct pg_worth {
    const struct pg_profile_match *match;
    struct pg_function_home *homes; /* by the build's name ids */
};

struct pg_error *pg_worth_init(struct pg_worth *worth, const struct pg_profile_match *match,
                               const pg_target_build *target, unsigned threads);
void pg_worth_deinit(struct pg_worth *worth);

/* A line is worth its count. A call is worth nothing besides that, unless the compiler can inline it. */
uint64_t pg_worth_of_call(const struct pg_worth *worth, const struct pg_node *caller, const struct pg_call *call);

/* All lines and calls in a node and below it. */
uint64_t pg_worth_of_tree(const struct pg_worth *worth, const struct pg_node *node);

/* The lines and calls that `profgen refresh` would keep. */
uint64_t pg_worth_after_refresh(const struct pg_worth *worth);

/* Counts in the wrong place make the code worse than it is without a profile. These give that harm for a line and for
 * an inlined call. */
uint64_t pg_harm_of_misplaced_line(const struct pg_line *line);
uint64_t pg_harm_of_misplaced_inlinee(const struct pg_worth *worth, const struct pg_node *inlinee);
