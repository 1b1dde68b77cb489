/* Removes the sections of pseudo-probes from a build that has used its profile, because strip would leave them.
 *
 * The hook removes them from each program and shared library as it is linked, after it has saved a copy for the check.
 * Objects and archives need theirs until then, and lose them here. A static library may be shipped, and libtool links
 * the objects again when it installs. */
#pragma once

#include "optimize/build.h"

/* Call this right after the build. The files keep their modification times, so the build stays up to date. */
struct pg_error *pg_remove_probes_from_objects(const struct pg_jobs *jobs, struct pg_build *build);
