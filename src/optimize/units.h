/* Matches the compilation units in a binary's debug information with the C and C++ sources that a build compiled. */
#pragma once

#include "base/names.h"
#include "binary/binary.h"
#include "optimize/build.h"

struct pg_compiled_source {
    const char *logged; /* as the build's log spells it */
    char *real;         /* or a copy of `logged` if the file is gone */
    size_t namesake;    /* 1 + the index of the previous source with the same stem, or 0 */
};

/* Start with a zeroed index. A stem is a file name without its directory and suffix. */
struct pg_compiled_sources {
    PG_VEC(struct pg_compiled_source) sources;
    struct pg_names stems;
    PG_VEC(size_t) last_by_stem; /* by the stem's id: 1 + an index of `sources` */
};

/* The build must outlive the index. */
void pg_compiled_sources_init(struct pg_compiled_sources *index, const struct pg_build *build);
void pg_compiled_sources_deinit(struct pg_compiled_sources *index);

/* Whether the build compiled the source with this real path, or a preprocessed file of that stem. */
bool pg_compiled_sources_has(const struct pg_compiled_sources *index, const char *source);

/* The real path of an indexed unit's source, if that exists and it lies or was compiled below `project`. Otherwise
 * NULL. The caller frees it. */
char *pg_unit_project_source(const struct pg_compile_unit *unit, const char *project);

/* Sets marks[i] if source i is a unit of the binary. -ffile-prefix-map changes the start of a unit's path, so the
 * source whose path has the longest common end counts. If several tie, none is marked. */
struct pg_error *pg_mark_sources_of(const struct pg_compiled_sources *index, const char *binary, bool *marks);
