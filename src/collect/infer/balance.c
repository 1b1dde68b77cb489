#include "collect/infer/balance.h"

uint32_t pg_balance_add_estimate(struct pg_balance *balance, struct pg_estimate estimate)
{
    pg_vec_push(&balance->estimates, estimate);
    return (uint32_t)balance->estimates.count - 1;
}

void pg_balance_add_equation(struct pg_balance *balance, const uint32_t *left, size_t left_count, const uint32_t *right,
                             size_t right_count)
{
    pg_vec_append(&balance->terms, left, left_count);
    uint32_t left_end = (uint32_t)balance->terms.count;
    pg_vec_append(&balance->terms, right, right_count);
    pg_vec_push(&balance->equations, (struct pg_equation){left_end, (uint32_t)balance->terms.count});
}

/* The sum of the terms, with their doubts averaged by value. */
static struct pg_estimate side_of(const struct pg_balance *balance, uint32_t first, uint32_t end)
{
    struct pg_estimate side = {0};
    for (uint32_t i = first; i < end; i++) {
        struct pg_estimate term = balance->estimates.items[balance->terms.items[i]];
        side.value += term.value;
        side.doubt += term.value * term.doubt;
    }
    side.doubt /= side.value;
    return side;
}

/* (2 + x) / (2 - x) stands in for exp(x), and its inverse below for the logarithm. They are quicker, they bound each
 * step, and their results do not depend on the C library. */
static void scale_side(struct pg_balance *balance, uint32_t first, uint32_t end, double step)
{
    const double least = 1e-30;
    for (uint32_t i = first; i < end; i++) {
        struct pg_estimate *term = &balance->estimates.items[balance->terms.items[i]];
        double exponent = PG_MAX(PG_MIN(step * term->doubt, 1.0), -1.0);
        term->value = PG_MAX(term->value * (2 + exponent) / (2 - exponent), least);
    }
}

static void settle(struct pg_balance *balance, size_t index)
{
    struct pg_equation equation = balance->equations.items[index];
    uint32_t first = index ? balance->equations.items[index - 1].end : 0;
    struct pg_estimate left = side_of(balance, first, equation.left_end);
    struct pg_estimate right = side_of(balance, equation.left_end, equation.end);
    double step = 2 * (right.value - left.value) / ((right.value + left.value) * (left.doubt + right.doubt));
    scale_side(balance, first, equation.left_end, step);
    scale_side(balance, equation.left_end, equation.end, -step);
}

void pg_balance_solve(struct pg_balance *balance, unsigned rounds)
{
    /* Every other round goes backwards, so that a correction travels quickly both ways. */
    for (unsigned round = 0; round < rounds; round++)
        for (size_t i = 0; i < balance->equations.count; i++)
            settle(balance, round % 2 ? balance->equations.count - 1 - i : i);
}

void pg_balance_deinit(struct pg_balance *balance)
{
    free(balance->estimates.items);
    free(balance->terms.items);
    free(balance->equations.items);
}
