/* For hosts that have no vector parser: every line goes through the portable code. */
#include "perf/script/vector.h"

const struct pg_script_vector *pg_script_vector(void)
{
    return NULL;
}
