#include "base/inflate/steps.h"

__attribute__((target("bmi,bmi2"))) static void advance_with_bmi2(struct pg_lanes *lanes, size_t first, size_t end)
{
    pg_lanes_advance_inline(lanes, first, end);
}

void pg_lanes_advance(struct pg_lanes *lanes, size_t first, size_t end)
{
    if (__builtin_cpu_supports("bmi2"))
        advance_with_bmi2(lanes, first, end);
    else
        pg_lanes_advance_inline(lanes, first, end);
}
