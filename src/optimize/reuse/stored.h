/* A profile that a project has committed, with its recipe, and the flags that they give each release of a compiler. */
#pragma once

#include "base/warnings.h"
#include "optimize/recipe_file.h"
#include "writer/options.h"

/* Start with a zeroed one. */
struct pg_stored_profile {
    const char *path; /* borrowed */
    pg_buffer bytes;  /* without any compression by gzip or zstd */
    struct pg_write_options format;
    uint32_t gcov_version; /* 0 for LLVM's formats */
    bool is_flow_sensitive;

    /* Without a file, the recipe is what the profile shows of itself. */
    bool has_recipe_file;
    struct pg_recipe_file file;
};

/* Release the result after a failure too. It is an error if the recipe is that of another kind of profile. */
struct pg_error *pg_stored_profile_load(const char *path, struct pg_stored_profile *ret);
void pg_stored_profile_deinit(struct pg_stored_profile *stored);

bool pg_stored_profile_suits(const struct pg_stored_profile *stored, enum pg_compiler compiler);

/* The error for a compiler that the profile does not suit. */
struct pg_error *pg_stored_profile_refuse(const struct pg_stored_profile *stored, enum pg_compiler compiler);

/* The recipe for one release of a compiler that the profile suits. A release gets its default tunings if optimize never
 * had any to choose from. */
struct pg_recipe pg_stored_recipe_for(const struct pg_stored_profile *stored, struct pg_producer release);

/* Appends the flags of such a recipe, for the profile or a copy of it at `path`. */
void pg_stored_profile_flags(const struct pg_stored_profile *stored, const struct pg_recipe *recipe,
                             struct pg_compiler_use use, const char *path, struct pg_arena *arena, pg_words *flags);

/* The flags for a build that profgen does not run. `compiler` is a command for the shell. The warnings tell which parts
 * of the recipe flags alone cannot carry out. */
struct pg_error *pg_flags_for_compiler(const struct pg_jobs *jobs, const struct pg_stored_profile *stored,
                                       const char *compiler, struct pg_arena *arena, pg_words *flags,
                                       pg_warnings *warnings);
