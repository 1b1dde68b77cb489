/* Finds where the lines or probes of an old function lie in a new one.
 *
 * An edit moves everything below it by one amount, whereas the optimiser removes single lines. So the two functions are
 * aligned as sequences: each pair of lines scores by how alike their calls and discriminators are, and each change of
 * the shift has a cost.
 *
 *     old                new
 *     1  read()          1  read()        shift 0
 *     2                  2
 *                        3  validate()    new
 *     3  parse()         4  parse()       shift +1
 *     4                  5
 *
 * What is left over is aligned again, which finds blocks that were moved past each other. The discriminators within a
 * pair of lines are aligned in the same way as the lines. */
#pragma once

#include "refresh/shapes.h"

/* A token stands for a callee on both sides. That of a paired function is its id in the new program. Any other has this
 * bit and a number for its name, so that functions which differ only in a hash have the same token. */
#define PG_UNPAIRED (UINT32_C(1) << 31)

struct pg_shape_comparison {
    const struct pg_shapes *old, *new;
    const uint32_t *old_tokens, *new_tokens; /* by name id */
    bool by_probes;
    bool from_stacks;   /* a tail call or a wrong stack can then put a few calls at any line */
    bool old_has_zeros; /* the profile also lists the lines that did not run */
};

struct pg_likeness {
    int percent;  /* 100 for the same shape, and 50 if there is nothing to compare */
    int evidence; /* the number of agreeing details that two unrelated functions would seldom share */
};

/* Whether the spots of the two functions are of one kind. They are not if the build has lost its probes. */
bool pg_has_comparable_spots(const struct pg_shape_comparison *comparison, uint32_t old, uint32_t new);

/* Whether all that the profile says of the function fits the new one as it is. This is much quicker than aligning. */
bool pg_is_unchanged(const struct pg_shape_comparison *comparison, uint32_t old, uint32_t new);

/* Unless `spots` is NULL, it receives the new spot of each feature of the old function, or PG_NO_SPOT. */
struct pg_likeness pg_align(const struct pg_shape_comparison *comparison, uint32_t old, uint32_t new, pg_spot *spots);
