/* Corrects rough estimates so that they satisfy equations between sums, such as "a block runs as often as its edges".
 *
 * The equations are visited in turn. Each scales the estimates on its smaller side up and those on its larger side down
 * until the sides agree, and an estimate moves in proportion to its doubt. Repeating that approaches the solution whose
 * weighted relative entropy from the estimates is least (Bregman, 1967). Nothing can become negative.
 *
 * With the equation a = b, the estimates 8 and 1 both become 2 if the first has twice the doubt of the second. */
#pragma once

#include "base/vec.h"

struct pg_estimate {
    double value, doubt; /* both above 0 */
};

/* Its left side is the terms from the end of the equation before it up to `left_end`, and its right side the rest. */
struct pg_equation {
    uint32_t left_end, end;
};

/* A zeroed system is empty. */
struct pg_balance {
    PG_VEC(struct pg_estimate) estimates;
    pg_u32s terms; /* indexes of estimates */
    PG_VEC(struct pg_equation) equations;
};

/* Returns the new estimate's index. */
uint32_t pg_balance_add_estimate(struct pg_balance *balance, struct pg_estimate estimate);

/* Neither side may be empty. */
void pg_balance_add_equation(struct pg_balance *balance, const uint32_t *left, size_t left_count, const uint32_t *right,
                             size_t right_count);

void pg_balance_solve(struct pg_balance *balance, unsigned rounds);
void pg_balance_deinit(struct pg_balance *balance);
