/* Invariants that test builds check. `meson setup -Dtests=enabled` makes such a build, as `./start test` does. Keep an
 * assertion out of the loops that run for each branch, so that a test build is nearly as fast as a release. */
#pragma once

#ifdef PG_ASSERTIONS
#undef NDEBUG
#include <assert.h>
#define PG_ASSERT(condition) assert(condition)
#else
/* The condition is still compiled, so that it stays valid C, but it is never evaluated. */
#define PG_ASSERT(condition) ((void)sizeof(!(condition)))
#endif
